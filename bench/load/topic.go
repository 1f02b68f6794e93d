package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	retryPause = 10 * time.Millisecond
	// A prime, so that neighbouring partitions and offsets never share a value, and larger than a batch, so
	// that no batch repeats itself.
	noisePeriod    = 1_048_573
	maxRecordBytes = 1 << 20
)

var noise = func() []byte {
	bytes := make([]byte, noisePeriod+maxRecordBytes)
	rand.NewChaCha8([32]byte{}).Read(bytes)
	return bytes
}()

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
	// For each partition, the offset after the last record sent.
	Ends []int64
}

// What the record at an offset must hold. It is a view, so it costs nothing to make and little to check.
func (t *topic) value(partition int32, offset int64) []byte {
	start := (int64(partition)*100_003 + offset*t.RecordBytes) % noisePeriod
	return noise[start : start+t.RecordBytes]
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
	wanted.Topic, wanted.NumPartitions, wanted.ReplicationFactor = t.Name, t.Partitions, t.Replicas
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, wanted)

	err := t.persist(ctx, func(client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		// The name is fresh, so it exists only if an earlier attempt succeeded unheard.
		if err := kerr.ErrorForCode(response.Topics[0].ErrorCode); !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
		return nil
	})
	if err != nil {
		return transfer{}, err
	}
	t.Ends = make([]int64, t.Partitions)
	writer, err := t.openWriter(ctx, 0)
	if err != nil {
		return transfer{}, err
	}
	writer.client.Close()
	return transfer{Ends: t.Ends}, nil
}

// A run in which a replica fell out of sync did less work than it claims.
func (t *topic) checkReplicas(ctx context.Context) error {
	client, err := t.client()
	if err != nil {
		return err
	}
	defer client.Close()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.Name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.Topics[0].ErrorCode); err != nil {
		return err
	}
	for _, p := range response.Topics[0].Partitions {
		if len(p.ISR) != int(t.Replicas) || p.Leader != p.Replicas[0] {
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
		if err := kerr.ErrorForCode(response.Topics[0].ErrorCode); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		return nil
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
