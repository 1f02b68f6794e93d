package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A consumer of assigned partitions that checks the offset and the bytes of every record.
type reader struct {
	topic  *topic
	client *kgo.Client
	next   []int64
}

func (t *topic) consumerOptions(starts []int64) []kgo.Opt {
	offsets := map[int32]kgo.Offset{}
	for partition, start := range starts {
		offsets[int32(partition)] = kgo.NewOffset().At(start)
	}
	return []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.Name: offsets}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(500 * time.Millisecond),
	}
}

func (t *topic) openReader(starts []int64) (*reader, error) {
	client, err := t.client(t.consumerOptions(starts)...)
	return &reader{topic: t, client: client, next: slices.Clone(starts)}, err
}

// Reads until every partition is at its end, and tells `onRecord` when each record came.
func (r *reader) readTo(ctx context.Context, ends []int64, onRecord func(*kgo.Record, time.Time)) error {
	for !slices.Equal(r.next, ends) {
		fetches := r.client.PollFetches(ctx)
		arrival := time.Now()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read up to %v of %v: %w", r.next, ends, err)
		}
		for records := fetches.RecordIter(); !records.Done(); {
			record := records.Next()
			partition, offset := record.Partition, record.Offset
			if want := r.next[partition]; offset != want || offset >= ends[partition] {
				return fmt.Errorf("partition %d gave offset %d, at %d of %d", partition, offset, want, ends[partition])
			}
			if !bytes.Equal(record.Value, r.topic.value(partition, offset)) {
				return fmt.Errorf("partition %d has the wrong bytes at offset %d", partition, offset)
			}
			r.next[partition]++
			onRecord(record, arrival)
		}
	}
	return nil
}

// Reads the whole topic, and again with a new client until that has taken `seconds`.
func (t *topic) consume(ctx context.Context, seconds float64) (transfer, error) {
	total := transfer{Ends: t.Ends}
	for total.Records == 0 || total.Seconds < seconds {
		start := time.Now()
		r, err := t.openReader(make([]int64, t.Partitions))
		if err != nil {
			return total, err
		}
		err = r.readTo(ctx, t.Ends, func(*kgo.Record, time.Time) { total.Records++ })
		total.Seconds += time.Since(start).Seconds()
		r.client.Close()
		if err != nil {
			return total, err
		}
	}
	return total, nil
}
