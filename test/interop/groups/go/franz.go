package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

type franzClient []string

func (servers franzClient) connect(options ...kgo.Opt) *kgo.Client {
	// Its consumer tells of a failed login in no other way.
	options = append(options, kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelError, nil)))
	if config := tlsConfig(); config != nil {
		options = append(options, kgo.DialTLSConfig(config))
	}
	if access.Login != nil {
		options = append(options, kgo.SASL(mechanism()))
	}
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(servers...), kgo.MetadataMinAge(200*time.Millisecond))...)
	check(err)
	return client
}

func (servers franzClient) producer(topic string) func(string) error {
	client := servers.connect(kgo.DefaultProduceTopic(topic))
	return func(value string) error {
		return client.ProduceSync(context.Background(), kgo.KeyStringRecord(value, value)).FirstErr()
	}
}

func (servers franzClient) member(ctx context.Context, topic, group, protocol string) {
	balancer := map[string]kgo.Opt{
		"range":       kgo.Balancers(kgo.RangeBalancer()),
		"cooperative": kgo.Balancers(kgo.CooperativeStickyBalancer()),
		"consumer":    kgo.ServerSideBalancer(),
	}[protocol]
	client := servers.connect(balancer, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group),
		kgo.HeartbeatInterval(300*time.Millisecond), kgo.AutoCommitInterval(200*time.Millisecond))
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return
		}
		fetches.EachError(func(_ string, _ int32, err error) { log.Print(err) })
		fetches.EachRecord(func(record *kgo.Record) { report(record.Partition, record.Offset, record.Value) })
	}
}
