// Two ill-behaved clients, for the soak: one never reads its replies, and one never waits for them.
package main

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// The last that names its topics.
	fetchVersion     = 12
	fetchBytes       = 1 << 20
	requestsPerWrite = 64
	redialPause      = time.Second
	// The reads have a partition to themselves, so that retention leaves its beginning.
	unreadPartition, floodedPartition = 0, 1
)

type pestTally struct {
	// Taken by the broker or by the sockets' buffers.
	UnreadFetches int64 `json:"unreadFetches"`
	// Acknowledged.
	FloodedRecords int64 `json:"floodedRecords"`
	Redials        int64 `json:"redials"`
}

// Both dial again if they are cut off, until the returned function is called.
func (t *topic) pester(ctx context.Context) (stop func() pestTally, err error) {
	leaders, err := t.leaderAddresses(ctx)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	var unread, flooded, redials atomic.Int64
	var running sync.WaitGroup
	keepUp := func(partition int32, misbehave func(*singleProducer)) {
		running.Go(func() {
			for life.Err() == nil {
				attempt, hangUp := context.WithCancel(life)
				if p, err := t.dialProducer(attempt, partition, leaders[partition]); err == nil {
					misbehave(p)
				}
				hangUp()
				if life.Err() == nil {
					redials.Add(1)
					time.Sleep(redialPause)
				}
			}
		})
	}
	keepUp(unreadPartition, func(p *singleProducer) {
		for fetch := t.fetchOfBeginning(); p.writes(fetch); {
			unread.Add(1)
		}
	})
	keepUp(floodedPartition, func(p *singleProducer) {
		go func() {
			for p.readAcknowledgement() == nil {
				flooded.Add(1)
			}
			p.connection.Close()
		}()
		for requests := bytes.Repeat(p.request(0), requestsPerWrite); p.writes(requests); {
		}
	})
	return func() pestTally {
		end()
		running.Wait()
		return pestTally{unread.Load(), flooded.Load(), redials.Load()}
	}, nil
}

func (p *singleProducer) writes(frames []byte) bool {
	_, err := p.connection.Write(frames)
	return err == nil
}

func (t *topic) fetchOfBeginning() []byte {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.PartitionMaxBytes = unreadPartition, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MaxBytes = fetchVersion, fetchBytes
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.Name, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return formatter.AppendRequest(nil, request, 0)
}
