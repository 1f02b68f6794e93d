package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const recordsPerTransaction = 2

type commits struct {
	// Those that were timed.
	Transactions int     `json:"transactions"`
	Seconds      float64 `json:"seconds"`
	P99Ms        float64 `json:"p99Ms"`
	// With the untimed first one of each producer.
	Records int64 `json:"records"`
}

// Commits small transactions one after another, each to the next partitions in turn.
type committer struct {
	topic     *topic
	client    *kgo.Client
	partition int32
	durations []time.Duration
}

func (t *topic) commitRate(ctx context.Context, producers int, seconds float64) (commits, error) {
	committers := make([]*committer, producers)
	for index := range committers {
		client, err := t.client(
			kgo.TransactionalID(rand.Text()),
			kgo.DefaultProduceTopic(t.Name),
			kgo.RecordPartitioner(kgo.ManualPartitioner()),
			kgo.ProducerBatchCompression(kgo.NoCompression()),
		)
		if err != nil {
			return commits{}, err
		}
		// A record in flight ignores its context, so only closing the client bounds a send.
		context.AfterFunc(ctx, client.Close)
		committers[index] = &committer{topic: t, client: client, partition: int32(index)}
	}
	allFor := func(seconds float64) error {
		deadline := time.Now().Add(time.Duration(seconds * float64(time.Second)))
		failures := make([]error, producers)
		var running sync.WaitGroup
		for index, c := range committers {
			running.Go(func() { failures[index] = c.commitUntil(ctx, deadline) })
		}
		running.Wait()
		return errors.Join(failures...)
	}

	// One transaction each, so that no measurement includes finding the coordinator or getting a producer id.
	if err := allFor(0); err != nil {
		return commits{}, err
	}
	start := time.Now()
	if err := allFor(seconds); err != nil {
		return commits{}, err
	}
	elapsed := time.Since(start)
	var timed []time.Duration
	for _, c := range committers {
		timed = append(timed, c.durations[1:]...)
	}
	slices.Sort(timed)
	records := int64(len(timed)+producers) * recordsPerTransaction
	return commits{len(timed), elapsed.Seconds(), percentileMs(timed, 99), records}, nil
}

func (c *committer) commitUntil(ctx context.Context, deadline time.Time) error {
	for {
		start := time.Now()
		if err := c.client.BeginTransaction(); err != nil {
			return err
		}
		records := make([]*kgo.Record, recordsPerTransaction)
		for index := range records {
			c.partition = (c.partition + 1) % c.topic.Partitions
			records[index] = &kgo.Record{Partition: c.partition, Value: c.topic.value(c.partition, 0)}
		}
		if err := c.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
		if err := c.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
			return err
		}
		c.durations = append(c.durations, time.Since(start))
		if time.Now().After(deadline) {
			return nil
		}
	}
}

// Fails unless a read_committed consumer finds exactly so many new records, with the right bytes.
func (t *topic) verifyCommits(ctx context.Context, records int64) (transfer, error) {
	ends, err := t.stableEnds(ctx)
	if err != nil {
		return transfer{}, err
	}
	var read, intact int64
	err = t.readCommitted(ctx, t.Ends, ends, func(record *kgo.Record) {
		read++
		if bytes.Equal(record.Value, t.value(record.Partition, 0)) {
			intact++
		}
	})
	if err == nil && (read != records || intact != records) {
		err = fmt.Errorf("%d records were committed, but %d were read, %d of them intact", records, read, intact)
	}
	return transfer{Records: read, Ends: ends}, err
}
