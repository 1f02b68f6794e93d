package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

type latencies struct {
	transfer
	P50Ms float64 `json:"p50Ms"`
	P99Ms float64 `json:"p99Ms"`
}

// Times each record from when its send was due to when a consumer has it. A stall therefore counts against
// every record that it held up, and not just the one in flight.
func (t *topic) latency(ctx context.Context, rate int, seconds float64) (latencies, error) {
	r, err := t.openReader(t.Ends)
	if err != nil {
		return latencies{}, err
	}
	defer r.client.Close()
	w, err := t.openWriter(ctx, 0)
	if err != nil {
		return latencies{}, err
	}
	defer w.client.Close()
	if err := r.readTo(ctx, t.Ends, func(*kgo.Record, time.Time) {}); err != nil {
		return latencies{}, err
	}

	// Record i goes to partition i mod n, so its offset says when it was due.
	partitions := int64(t.Partitions)
	rounds := int64(seconds*float64(rate)) / partitions
	starts, ends := slices.Clone(t.Ends), slices.Clone(t.Ends)
	for partition := range ends {
		ends[partition] += rounds
	}
	start := time.Now()
	due := func(i int64) time.Time { return start.Add(time.Duration(i) * time.Second / time.Duration(rate)) }

	sent := make(chan error, 1)
	go func() {
		for i := range rounds * partitions {
			time.Sleep(time.Until(due(i)))
			w.send(int32(i%partitions), 1)
		}
		sent <- w.flush(ctx)
	}()
	delays := make([]time.Duration, 0, rounds*partitions)
	err = r.readTo(ctx, ends, func(record *kgo.Record, arrival time.Time) {
		i := (record.Offset-starts[record.Partition])*partitions + int64(record.Partition)
		delays = append(delays, arrival.Sub(due(i)))
	})
	if err := errors.Join(<-sent, err); err != nil {
		return latencies{}, err
	}

	slices.Sort(delays)
	return latencies{transfer{int64(len(delays)), time.Since(start).Seconds(), ends}, percentileMs(delays, 50), percentileMs(delays, 99)}, nil
}

func percentileMs(sorted []time.Duration, percent int) float64 {
	return sorted[(len(sorted)*percent+99)/100-1].Seconds() * 1000
}
