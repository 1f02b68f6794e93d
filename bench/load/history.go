package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// What a workload's clients saw, in the shape that test/simulation/history.ts judges. A record's key is its
// value there.
type history struct {
	Sends           []*send        `json:"sends"`
	Reads           []read         `json:"reads"`
	Transactions    []*transaction `json:"transactions,omitempty"`
	InputPartitions []string       `json:"inputPartitions,omitempty"`
}

type transaction struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
}

type send struct {
	Partition string `json:"partition"`
	Producer  string `json:"producer"`
	Value     string `json:"value"`
	// Never "failed": the attempt before a refused one may have been stored.
	Outcome     string `json:"outcome"`
	Offset      *int64 `json:"offset,omitempty"`
	MayRepeat   bool   `json:"mayRepeat,omitempty"`
	Transaction string `json:"transaction,omitempty"`
	Input       string `json:"input,omitempty"`

	index      int32
	isAnswered bool
	wait       time.Duration
}

type read struct {
	Partition   string `json:"partition"`
	Consumer    string `json:"consumer"`
	Offset      int64  `json:"offset"`
	Value       string `json:"value"`
	Transaction string `json:"transaction,omitempty"`
}

// Notes what it gets and judges none of it.
type consumer struct {
	name   string
	client *kgo.Client
	next   []int64
}

func (t *topic) partitionName(partition int32) string {
	return fmt.Sprintf("%s-%d", t.Name, partition)
}

func (s *stream) startConsumer(name string) error {
	starts := make([]int64, s.topic.Partitions)
	client, err := s.topic.impatientClient(s.topic.consumerOptions(starts)...)
	if err != nil {
		return err
	}
	c := &consumer{name, client, starts}
	s.consumers = append(s.consumers, c)
	go func() {
		for {
			fetches := client.PollFetches(context.Background())
			if fetches.IsClientClosed() {
				return
			}
			s.note(name, fetches.Err())
			for record := range fetches.RecordsAll() {
				s.noteRead(name, "", record)
				s.locked(func() { c.next[record.Partition] = record.Offset + 1 })
			}
		}
	}()
	return nil
}

// Adds a consumer that sees only what is stored now, and waits until all have passed each producer's last records.
func (s *stream) readToEnd() error {
	if err := s.startConsumer("last"); err != nil {
		return err
	}
	// Not the highest offsets ever acknowledged: after a loss, the log may end below them.
	lastSends := map[[2]string]*send{}
	s.locked(func() {
		for _, sent := range s.history.Sends {
			if sent.Offset != nil {
				lastSends[[2]string{sent.Producer, sent.Partition}] = sent
			}
		}
	})
	// How long the reading takes depends on the length of the run, so only a standstill ends it.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	standstill, readCount := time.AfterFunc(drainTimeout, cancel), 0
	defer standstill.Stop()
	return s.await(ctx, func() error {
		if len(s.history.Reads) > readCount {
			readCount = len(s.history.Reads)
			standstill.Reset(drainTimeout)
		}
		for _, c := range s.consumers {
			for _, sent := range lastSends {
				if next := c.next[sent.index]; next <= *sent.Offset {
					return fmt.Errorf("%s is at %d of %s, short of %d", c.name, next, sent.Partition, *sent.Offset)
				}
			}
		}
		return nil
	})
}

func (h *history) save(path string) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
