package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// More than one, since a node may answer for a moment after the signal that stops it.
	progressRounds = 5
	drainTimeout   = 30 * time.Second
)

type streamPlan struct {
	Producers        int
	RecordsPerSecond int
	Consumers        int
	Acks             string
}

type tally struct {
	Sends         int     `json:"sends"`
	FailedSends   int     `json:"failedSends"`
	SlowestSendMs float64 `json:"slowestSendMs"`
}

// Producers that send at a fixed rate and never give up on a record, and consumers that follow them.
type stream struct {
	topic       *topic
	plan        streamPlan
	producers   []*kgo.Client
	consumers   []*consumer
	stopSending context.CancelFunc
	sending     sync.WaitGroup

	// Its mutex also guards the rest, and what the consumers hold.
	journal
	// How many sends a tally has counted.
	tallied int
}

func (t *topic) startStream(plan streamPlan) (*stream, error) {
	ctx, stopSending := context.WithCancel(context.Background())
	s := &stream{topic: t, plan: plan, stopSending: stopSending, journal: newJournal()}
	options := []kgo.Opt{
		kgo.DefaultProduceTopic(t.Name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.ProduceRequestTimeout(replicationTimeout),
		kgo.UnknownTopicRetries(-1),
		kgo.StopProducerOnDataLossDetected(),
	}
	if plan.Acks == "1" {
		options = append(options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	}
	for index := range plan.Producers {
		client, err := t.impatientClient(options...)
		if err != nil {
			return s, err
		}
		s.producers = append(s.producers, client)
		s.sending.Go(func() { s.sendUntil(ctx, client, fmt.Sprintf("p%d", index+1)) })
	}
	for index := range plan.Consumers {
		if err := s.startConsumer(fmt.Sprintf("c%d", index+1)); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *stream) sendUntil(ctx context.Context, client *kgo.Client, producer string) {
	start := time.Now()
	for number := int64(0); ctx.Err() == nil; number++ {
		due := start.Add(time.Duration(number) * time.Second / time.Duration(s.plan.RecordsPerSecond))
		time.Sleep(time.Until(due))
		partition := int32(number % int64(s.topic.Partitions))
		sent := &send{
			Partition: s.topic.partitionName(partition),
			Producer:  producer,
			Value:     fmt.Sprintf("%s-%d", producer, number),
			Outcome:   "unknown",
			MayRepeat: s.plan.Acks == "1",
			index:     partition,
		}
		s.locked(func() { s.history.Sends = append(s.history.Sends, sent) })
		record := &kgo.Record{Partition: partition, Key: []byte(sent.Value), Value: s.topic.value(partition, number)}
		client.Produce(context.Background(), record, func(record *kgo.Record, err error) {
			s.note(producer, err)
			s.locked(func() {
				sent.isAnswered, sent.wait = true, time.Since(due)
				if offset := record.Offset; err == nil {
					sent.Outcome, sent.Offset = "ok", &offset
				}
			})
		})
	}
}

// Waits for the answers to every send so far and to a few rounds more, and counts those not yet counted.
func (s *stream) progress(ctx context.Context) (tally, error) {
	var total tally
	var end int
	s.locked(func() { end = len(s.history.Sends) + progressRounds*s.plan.Producers*int(s.topic.Partitions) })
	err := s.await(ctx, func() error {
		for ; s.tallied < end; s.tallied++ {
			if s.tallied == len(s.history.Sends) {
				return fmt.Errorf("the producers stopped after %d sends", s.tallied)
			}
			sent := s.history.Sends[s.tallied]
			if !sent.isAnswered {
				return fmt.Errorf("%s has not answered %s", sent.Partition, sent.Value)
			}
			total.Sends++
			total.SlowestSendMs = max(total.SlowestSendMs, sent.wait.Seconds()*1000)
			if sent.Outcome != "ok" {
				total.FailedSends++
			}
		}
		return nil
	})
	return total, err
}

// Goes on past a cluster that does not answer, since its history then matters most.
func (s *stream) finish(historyPath string) ([]string, error) {
	s.stopSending()
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	for _, client := range s.producers {
		// Only closing frees a send that waits for room in the client's buffer.
		context.AfterFunc(ctx, client.Close)
	}
	s.sending.Wait()
	for _, client := range s.producers {
		s.note("the last sends", client.Flush(ctx))
	}
	if historyPath != "" {
		s.note("the last reads", s.readToEnd())
	}
	for _, c := range s.consumers {
		c.client.Close()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if historyPath == "" {
		return s.errors, nil
	}
	return s.errors, s.history.save(historyPath)
}
