package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const maxErrors = 10

// What the clients of a workload saw, and the first errors that they were given.
type journal struct {
	mutex   sync.Mutex
	history history
	errors  []string
}

func newJournal() journal {
	return journal{history: history{Reads: []read{}}, errors: []string{}}
}

func (j *journal) noteRead(consumer, transaction string, record *kgo.Record) {
	seen := read{fmt.Sprintf("%s-%d", record.Topic, record.Partition), consumer, record.Offset, string(record.Key), transaction}
	j.locked(func() { j.history.Reads = append(j.history.Reads, seen) })
}

// Polls until nothing is in the way, or else gives the last obstacle.
func (j *journal) await(ctx context.Context, obstacle func() error) (err error) {
	for {
		j.locked(func() { err = obstacle() })
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(retryPause)
	}
}

func (j *journal) note(who string, err error) {
	j.locked(func() {
		if err != nil && len(j.errors) < maxErrors {
			j.errors = append(j.errors, fmt.Sprintf("%s: %v", who, err))
		}
	})
}

func (j *journal) locked(action func()) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	action()
}
