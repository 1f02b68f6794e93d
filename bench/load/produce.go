package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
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
	// The Java producer's defaults.
	bufferBytes  = 32 << 20
	retryBackoff = 100 * time.Millisecond
)

var codecs = map[string]kgo.CompressionCodec{"": kgo.NoCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression()}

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
func (t *topic) openWriter(ctx context.Context, linger time.Duration, options ...kgo.Opt) (*writer, error) {
	client, err := t.client(append([]kgo.Opt{
		kgo.DefaultProduceTopic(t.Name),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(codecs[t.Codec]),
		kgo.MaxBufferedRecords(int(bufferBytes / t.RecordBytes)),
		kgo.ProducerBatchMaxBytes(int32(t.batchBytes())),
		kgo.ProducerLinger(linger),
		kgo.UnknownTopicRetries(-1),
		kgo.StopProducerOnDataLossDetected(),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	// A record in flight ignores its context, so only closing the client bounds a send.
	context.AfterFunc(ctx, client.Close)
	w := &writer{topic: t, client: client, acknowledged: slices.Clone(t.Ends)}
	return w, w.sendToEach(ctx)
}

func (w *writer) sendToEach(ctx context.Context) error {
	for partition := range w.topic.Partitions {
		w.send(partition, 1)
	}
	return w.flush(ctx)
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
		return fmt.Errorf("%d records were not acknowledged", sum(w.topic.Ends)-sum(w.acknowledged))
	}
	return w.failure
}

// Gives each partition a whole batch in turn, so that batches are equally full whatever the broker's speed.
func (t *topic) batches(records int) iter.Seq2[int32, int] {
	perBatch := int(t.batchBytes() / (t.RecordBytes + recordOverheadBytes))
	return func(yield func(partition int32, count int) bool) {
		for sent := 0; sent < records && yield(int32(sent/perBatch)%t.Partitions, min(perBatch, records-sent)); {
			sent += perBatch
		}
	}
}

func (w *writer) sendBatches(ctx context.Context, records int) error {
	for partition, count := range w.topic.batches(records) {
		if ctx.Err() == nil {
			w.send(partition, count)
		}
	}
	return w.flush(ctx)
}

func (t *topic) produce(ctx context.Context, m *meter, records int) (transfer, error) {
	w, err := t.openWriter(ctx, throughputLinger)
	if err != nil {
		return transfer{}, err
	}
	defer w.client.Close()
	return m.measure(t, func() (int64, error) { return int64(records), w.sendBatches(ctx, records) })
}

// Times from the kill of a broker until every partition has acknowledged a record that was sent after it.
func (t *topic) failOver(ctx context.Context, pid int32) (transfer, error) {
	pause := func(int) time.Duration { return retryBackoff }
	w, err := t.openWriter(ctx, 0, kgo.RetryBackoffFn(pause), kgo.MetadataMinAge(retryBackoff))
	if err != nil {
		return transfer{}, err
	}
	defer w.client.Close()
	victim, err := os.FindProcess(int(pid))
	if err != nil {
		return transfer{}, err
	}
	return new(meter).measure(t, func() (int64, error) {
		if err := victim.Kill(); err != nil {
			return 0, err
		}
		return int64(t.Partitions), w.sendToEach(ctx)
	})
}

func sum(offsets []int64) (total int64) {
	for _, offset := range offsets {
		total += offset
	}
	return total
}
