package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	fetchMaxWait = 500 * time.Millisecond
	// Often enough for a trial of seconds to hold some commits.
	commitInterval = 500 * time.Millisecond
)

// A consumer that checks the offset and the bytes of every record.
type reader struct {
	topic  *topic
	client *kgo.Client
	next   []int64
	// Where several producers share a partition, a record's key has its number. This holds the numbers that came
	// without their offset (+1) and the offsets without their number (-1): once all is read, there are none.
	unmatched map[place]int
}

type place struct {
	partition int32
	number    int64
}

func (t *topic) consumerOptions(starts []int64) []kgo.Opt {
	offsets := map[int32]kgo.Offset{}
	for partition, start := range starts {
		offsets[int32(partition)] = kgo.NewOffset().At(start)
	}
	return []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.Name: offsets}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(fetchMaxWait),
	}
}

// Reads by assignment, or as the only member of a new group, which starts at the beginning.
func (t *topic) openReader(starts []int64, group string) (*reader, error) {
	next := make([]int64, t.Partitions)
	copy(next, starts)
	options := t.consumerOptions(next)
	if group != "" {
		options = []kgo.Opt{
			kgo.ConsumeTopics(t.Name),
			kgo.ConsumerGroup(group),
			kgo.AutoCommitInterval(commitInterval),
			kgo.FetchMaxWait(fetchMaxWait),
		}
	}
	client, err := t.client(options...)
	return &reader{t, client, next, map[place]int{}}, err
}

// Reads until every partition is at its end, and tells `onRecord`, if any, when each record came.
func (r *reader) readTo(ctx context.Context, ends []int64, onRecord func(*kgo.Record, time.Time)) error {
	for left := sum(ends) - sum(r.next); left > 0; {
		fetches := r.client.PollFetches(ctx)
		arrival := time.Now()
		for _, failure := range fetches.Errors() {
			// The client joins again by itself. Kafka refuses the first group while it creates its topic of offsets.
			if _, isOfGroup := errors.AsType[*kgo.ErrGroupSession](failure.Err); !isOfGroup || !kerr.IsRetriable(failure.Err) {
				return fmt.Errorf("with %d records left to read: %w", left, failure.Err)
			}
		}
		for records := fetches.RecordIter(); !records.Done(); left-- {
			record := records.Next()
			if err := r.verify(record, ends[record.Partition]); err != nil {
				return err
			}
			if onRecord != nil {
				onRecord(record, arrival)
			}
		}
	}
	if len(r.unmatched) > 0 {
		return fmt.Errorf("%d records are missing or repeated", len(r.unmatched))
	}
	return nil
}

func (r *reader) verify(record *kgo.Record, end int64) error {
	partition, offset, number := record.Partition, record.Offset, record.Offset
	if want := r.next[partition]; offset != want || offset >= end {
		return fmt.Errorf("partition %d gave offset %d, at %d of %d", partition, offset, want, end)
	}
	r.next[partition]++
	if len(record.Key) == 8 {
		number = int64(binary.BigEndian.Uint64(record.Key))
		r.match(place{partition, number}, +1)
		r.match(place{partition, offset}, -1)
	}
	if !bytes.Equal(record.Value, r.topic.value(partition, number)) {
		return fmt.Errorf("partition %d has the wrong bytes at offset %d", partition, offset)
	}
	return nil
}

func (r *reader) match(at place, change int) {
	if r.unmatched[at] += change; r.unmatched[at] == 0 {
		delete(r.unmatched, at)
	}
}

func (t *topic) readAll(ctx context.Context) (records int64, err error) {
	r, err := t.openReader(t.Starts, "")
	if err != nil {
		return 0, err
	}
	// In the background, since saying goodbye is no part of reading.
	defer func() { go r.client.Close() }()
	return sum(t.Ends) - sum(t.Starts), r.readTo(ctx, t.Ends, nil)
}

// Reads all, and again with a new client until that has taken `seconds`.
func (t *topic) consume(ctx context.Context, m *meter, seconds float64) (transfer, error) {
	return m.measure(t, func() (total int64, err error) {
		for start := time.Now(); ; {
			records, err := t.readAll(ctx)
			if total += records; err != nil || time.Since(start).Seconds() >= seconds {
				return total, err
			}
		}
	})
}

// Produces at full speed until each group has read it all. With no groups, one consumer reads by assignment.
func (t *topic) tail(ctx context.Context, m *meter, records, groups int) (transfer, error) {
	w, err := t.openWriter(ctx, throughputLinger)
	if err != nil {
		return transfer{}, err
	}
	defer w.client.Close()
	readers := make([]*reader, max(groups, 1))
	for index := range readers {
		group := ""
		if groups > 0 {
			group = fmt.Sprintf("%s-%d", t.Name, index)
		}
		if readers[index], err = t.openReader(nil, group); err != nil {
			return transfer{}, err
		}
		defer readers[index].client.Close()
	}
	readAllTo := func(ends []int64) error {
		return concurrently(len(readers), func(index int) error { return readers[index].readTo(ctx, ends, nil) })
	}
	if err := readAllTo(t.Ends); err != nil {
		return transfer{}, err
	}
	ends := slices.Clone(t.Ends)
	for partition, count := range t.batches(records) {
		ends[partition] += int64(count)
	}
	return m.measure(t, func() (int64, error) {
		return int64(records), together(func() error { return w.sendBatches(ctx, records) }, func() error { return readAllTo(ends) })
	})
}
