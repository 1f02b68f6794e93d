package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	retryPause = 10 * time.Millisecond
	// Kafka takes fewer than 10,000 in one request.
	partitionsPerRequest = 5000
	adminTimeoutMs       = 120_000
)

// A topic and what it holds. The caller keeps it between commands, and takes Ends from each that writes.
type topic struct {
	Brokers     []string
	Access      access
	Name        string
	Partitions  int32
	Replicas    int16
	RecordBytes int64
	// How many records fill a batch. With 0, as many as fit in 1 MB.
	BatchRecords int64
	// Empty, "lz4" or "zstd".
	Codec   string
	Configs map[string]string
	// For each partition, the first offset that is still to be read. Empty is the beginning.
	Starts []int64
	// For each partition, the offset after the last record sent.
	Ends []int64
}

func (t *topic) client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(t.options(options...)...)
}

// Retries are quick, or the client's pauses would be counted as the broker's.
func (t *topic) options(options ...kgo.Opt) []kgo.Opt {
	return slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(t.Brokers...),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
		kgo.MetadataMinAge(retryPause),
		kgo.DisableClientMetrics(),
	}, t.Access.options(), options)
}

// Waits for a cluster that is still starting, and returns once every partition has acknowledged a record.
func (t *topic) create(ctx context.Context) (transfer, error) {
	wanted := kmsg.NewCreateTopicsRequestTopic()
	wanted.Topic, wanted.NumPartitions, wanted.ReplicationFactor = t.Name, min(t.Partitions, partitionsPerRequest), t.Replicas
	for name, value := range t.Configs {
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.TimeoutMillis = append(request.Topics, wanted), adminTimeoutMs

	err := t.persist(ctx, func(client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		// The name is fresh, so it exists only if an earlier attempt succeeded unheard.
		return errorUnless(kerr.TopicAlreadyExists, response.Topics[0].ErrorCode)
	})
	for count := wanted.NumPartitions; err == nil && count < t.Partitions; {
		count = min(count+partitionsPerRequest, t.Partitions)
		err = t.growTo(ctx, count)
	}
	if err == nil && t.Partitions > partitionsPerRequest {
		err = t.awaitGrowth(ctx)
	}
	if err != nil {
		return transfer{}, err
	}
	t.Ends = make([]int64, t.Partitions)
	return t.probe(ctx)
}

func (t *topic) growTo(ctx context.Context, count int32) error {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics, request.TimeoutMillis = []kmsg.CreatePartitionsRequestTopic{{Topic: t.Name, Count: count}}, adminTimeoutMs
	return t.persist(ctx, func(client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return errorUnless(kerr.InvalidPartitions, response.Topics[0].ErrorCode)
	})
}

// A producer that hears of the old partitions alone refuses a record for a new one, and it may ask any broker.
func (t *topic) awaitGrowth(ctx context.Context) error {
	return t.persist(ctx, func(client *kgo.Client) error {
		for _, broker := range client.SeedBrokers() {
			if _, err := t.describe(ctx, broker); err != nil {
				return err
			}
		}
		return nil
	})
}

func errorUnless(harmless *kerr.Error, code int16) error {
	if code == harmless.Code {
		return nil
	}
	return kerr.ErrorForCode(code)
}

// Waits for a cluster that is still starting, and writes one record to each partition.
func (t *topic) probe(ctx context.Context) (transfer, error) {
	err := t.persist(ctx, func(client *kgo.Client) error {
		_, err := t.describe(ctx, client)
		return err
	})
	if err != nil {
		return transfer{}, err
	}
	writer, err := t.openWriter(ctx, 0)
	if err != nil {
		return transfer{}, err
	}
	writer.client.Close()
	return transfer{Ends: t.Ends}, nil
}

func (t *topic) describe(ctx context.Context, client kmsg.Requestor) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.Name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.Topics[0].ErrorCode); err != nil {
		return nil, err
	}
	if known := len(response.Topics[0].Partitions); known != int(t.Partitions) {
		return nil, fmt.Errorf("%s has %d of its %d partitions", t.Name, known, t.Partitions)
	}
	return response, nil
}

// A run in which a replica fell out of sync did less work than it claims.
func (t *topic) checkReplicas(ctx context.Context, anyLeader bool) error {
	client, err := t.client()
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := t.describe(ctx, client)
	if err != nil {
		return err
	}
	for _, p := range response.Topics[0].Partitions {
		if len(p.ISR) != int(t.Replicas) || !anyLeader && p.Leader != p.Replicas[0] {
			return fmt.Errorf("partition %d has replicas %v, but leader %d and ISR %v", p.Partition, p.Replicas, p.Leader, p.ISR)
		}
	}
	return nil
}

func (t *topic) delete(ctx context.Context) error {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames = []string{t.Name}
	request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &t.Name}}
	return t.persist(ctx, func(client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return errorUnless(kerr.UnknownTopicOrPartition, response.Topics[0].ErrorCode)
	})
}

// Repeats an attempt until it succeeds or the command's time is up.
func (t *topic) persist(ctx context.Context, attempt func(*kgo.Client) error) error {
	client, err := t.client()
	if err != nil {
		return err
	}
	defer client.Close()
	var last error
	for ; ctx.Err() == nil; time.Sleep(retryPause) {
		err := attempt(client)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			last = err
		}
	}
	return errors.Join(ctx.Err(), last)
}
