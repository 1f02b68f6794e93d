package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	maxBatchBytes = 1_000_000
	// The header of a batch, and its length in a request.
	batchOverheadBytes = 65
	// More than the header of a record in a batch.
	recordOverheadBytes = 12
	throughputLinger    = 10 * time.Millisecond
)

type transfer struct {
	Records int64   `json:"records"`
	Seconds float64 `json:"seconds"`
	Ends    []int64 `json:"ends"`
}

// An idempotent acks=all producer that checks the offset of every acknowledgement.
type writer struct {
	topic  *topic
	client *kgo.Client
	// These two belong to the client's callbacks, which run one at a time, until a flush returns.
	acknowledged []int64
	failure      error
}

func (t *topic) batchBytes() int64 {
	if t.BatchRecords == 0 {
		return maxBatchBytes
	}
	return batchOverheadBytes + t.BatchRecords*(t.RecordBytes+recordOverheadBytes)
}

// Sends one record to each partition, so that no measurement includes connecting or getting a producer id.
func (t *topic) openWriter(ctx context.Context, linger time.Duration) (*writer, error) {
	client, err := t.client(
		kgo.DefaultProduceTopic(t.Name),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(int32(t.batchBytes())),
		kgo.ProducerLinger(linger),
		kgo.UnknownTopicRetries(-1),
		kgo.StopProducerOnDataLossDetected(),
	)
	if err != nil {
		return nil, err
	}
	// A record in flight ignores its context, so only closing the client bounds a send.
	context.AfterFunc(ctx, client.Close)
	w := &writer{topic: t, client: client, acknowledged: slices.Clone(t.Ends)}
	for partition := range t.Partitions {
		w.send(partition, 1)
	}
	return w, w.flush(ctx)
}

func (w *writer) send(partition int32, count int) {
	records, now, onAnswer := make([]kgo.Record, count), time.Now(), w.onAnswer
	for i := range records {
		record := &records[i]
		record.Partition, record.Timestamp = partition, now
		record.Value = w.topic.value(partition, w.topic.Ends[partition])
		w.topic.Ends[partition]++
		w.client.Produce(context.Background(), record, onAnswer)
	}
}

func (w *writer) onAnswer(record *kgo.Record, err error) {
	if w.failure != nil {
		return
	}
	if err != nil {
		w.failure = err
	} else if want := w.acknowledged[record.Partition]; record.Offset != want {
		w.failure = fmt.Errorf("partition %d acknowledged offset %d in place of %d", record.Partition, record.Offset, want)
	} else {
		w.acknowledged[record.Partition]++
	}
}

func (w *writer) flush(ctx context.Context) error {
	if err := errors.Join(w.client.Flush(ctx), ctx.Err()); err != nil {
		return err
	}
	if w.failure == nil && !slices.Equal(w.acknowledged, w.topic.Ends) {
		return fmt.Errorf("sent up to %v, but only %v was acknowledged", w.topic.Ends, w.acknowledged)
	}
	return w.failure
}

// Gives each partition a whole batch in turn, so that batches are equally full whatever the broker's speed.
func (t *topic) produce(ctx context.Context, records int) (transfer, error) {
	w, err := t.openWriter(ctx, throughputLinger)
	if err != nil {
		return transfer{}, err
	}
	defer w.client.Close()
	perBatch := int(t.batchBytes() / (t.RecordBytes + recordOverheadBytes))
	start := time.Now()
	for sent := 0; sent < records && ctx.Err() == nil; sent += perBatch {
		w.send(int32(sent/perBatch)%t.Partitions, min(perBatch, records-sent))
	}
	err = w.flush(ctx)
	return transfer{int64(records), time.Since(start).Seconds(), t.Ends}, err
}
