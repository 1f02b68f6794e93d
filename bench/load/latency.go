package main

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Beside a consumer that catches up, sends are few and large, so that the processors are left to that consumer.
const burstsPerSecond = 100

type latencies struct {
	transfer
	P50Ms float64 `json:"p50Ms"`
	P99Ms float64 `json:"p99Ms"`
}

// Sends bursts to the partitions in turn, and times each record from when its send was due to when a consumer has
// it. A stall therefore counts against every record that it held up, and not just the one in flight.
type pacer struct {
	writer       *writer
	reader       *reader
	rate         int64
	burstRecords int64
	// The offsets and the time of the first burst.
	starts []int64
	start  time.Time
	bursts int64
	delays []time.Duration
}

// The end of the command closes its clients.
func (t *topic) openPacer(ctx context.Context, rate, burstRecords int) (*pacer, error) {
	r, err := t.openReader(t.Ends, "")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, r.client.Close)
	w, err := t.openWriter(ctx, 0)
	if err != nil {
		return nil, err
	}
	p := &pacer{writer: w, reader: r, rate: int64(rate), burstRecords: int64(burstRecords), starts: slices.Clone(t.Ends)}
	return p, r.readTo(ctx, t.Ends, nil)
}

func (p *pacer) due(burst int64) time.Time {
	return p.start.Add(time.Duration(burst*p.burstRecords) * time.Second / time.Duration(p.rate))
}

// Sends so many more bursts to each partition, on the schedule of the first call, and reads them.
func (p *pacer) run(ctx context.Context, rounds int64) error {
	if p.bursts == 0 {
		p.start = time.Now()
	}
	ends := slices.Clone(p.writer.topic.Ends)
	for partition := range ends {
		ends[partition] += rounds * p.burstRecords
	}
	partitions := int64(len(ends))
	p.delays = slices.Grow(p.delays, int(rounds*partitions*p.burstRecords))
	return together(func() error {
		for last := p.bursts + rounds*partitions; p.bursts < last && ctx.Err() == nil; p.bursts++ {
			time.Sleep(time.Until(p.due(p.bursts)))
			p.writer.send(int32(p.bursts%partitions), int(p.burstRecords))
		}
		return p.writer.flush(ctx)
	}, func() error {
		return p.reader.readTo(ctx, ends, func(record *kgo.Record, arrival time.Time) {
			round := (record.Offset - p.starts[record.Partition]) / p.burstRecords
			p.delays = append(p.delays, arrival.Sub(p.due(round*partitions+int64(record.Partition))))
		})
	})
}

func (p *pacer) summarise(moved transfer, err error) (latencies, error) {
	if err != nil {
		return latencies{}, err
	}
	slices.Sort(p.delays)
	return latencies{moved, percentileMs(p.delays, 50), percentileMs(p.delays, 99)}, nil
}

func (t *topic) latency(ctx context.Context, m *meter, rate int, seconds float64) (latencies, error) {
	p, err := t.openPacer(ctx, rate, 1)
	if err != nil {
		return latencies{}, err
	}
	rounds := max(1, int64(seconds*float64(rate))/int64(t.Partitions))
	return p.summarise(m.measure(t, func() (int64, error) { return rounds * int64(t.Partitions), p.run(ctx, rounds) }))
}

// Reads this topic once. The latencies are those of the other topic meanwhile.
func (t *topic) catchUp(ctx context.Context, m *meter, beside *topic, rate int) (latencies, error) {
	p, err := beside.openPacer(ctx, rate, max(1, rate/burstsPerSecond))
	if err != nil {
		return latencies{}, err
	}
	var isDone atomic.Bool
	paced := make(chan error, 1)
	moved, err := m.measure(t, func() (int64, error) {
		defer isDone.Store(true)
		go func() {
			err := p.run(ctx, 1)
			for err == nil && !isDone.Load() {
				err = p.run(ctx, 1)
			}
			paced <- err
		}()
		return t.readAll(ctx)
	})
	if err == nil {
		err = <-paced
	}
	return p.summarise(moved, err)
}

func percentileMs(sorted []time.Duration, percent int) float64 {
	return sorted[(len(sorted)*percent+99)/100-1].Seconds() * 1000
}
