package main

import (
	"context"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

type franzClient []string

func (servers franzClient) connect(options ...kgo.Opt) *kgo.Client {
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
