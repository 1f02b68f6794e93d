package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	readUncommitted = 0
	readCommitted   = 1
	latestOffset    = -1
)

// Waits until no transaction is open in the topic, and gives the end of each partition.
func (t *topic) stableEnds(ctx context.Context) (ends []int64, err error) {
	err = t.persist(ctx, func(client *kgo.Client) error {
		stable, err := t.latestOffsets(ctx, client, readCommitted)
		if err != nil {
			return err
		}
		if ends, err = t.latestOffsets(ctx, client, readUncommitted); err == nil && !slices.Equal(stable, ends) {
			return fmt.Errorf("%s is stable up to %v of %v", t.Name, stable, ends)
		}
		return err
	})
	return ends, err
}

func (t *topic) latestOffsets(ctx context.Context, client *kgo.Client, isolationLevel int8) ([]int64, error) {
	wanted := kmsg.ListOffsetsRequestTopic{Topic: t.Name}
	for index := range t.Partitions {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = index, latestOffset
		wanted.Partitions = append(wanted.Partitions, partition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolationLevel, []kmsg.ListOffsetsRequestTopic{wanted}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, t.Partitions)
	for _, answered := range response.Topics {
		for _, partition := range answered.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, err
			}
			offsets[partition.Partition] = partition.Offset
		}
	}
	return offsets, nil
}

// Gives `onRecord` each committed record between two stable ends.
func (t *topic) readCommitted(ctx context.Context, starts, ends []int64, onRecord func(*kgo.Record)) error {
	// A partition ends in a marker, so only the markers show that all of it was read.
	client, err := t.client(append(t.consumerOptions(starts), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())...)
	if err != nil {
		return err
	}
	defer client.Close()
	next := slices.Clone(starts)
	for partition := range ends {
		for next[partition] < ends[partition] {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return fmt.Errorf("read %s up to %v of %v: %w", t.Name, next, ends, err)
			}
			for record := range fetches.RecordsAll() {
				next[record.Partition] = record.Offset + 1
				if !record.Attrs.IsControl() {
					onRecord(record)
				}
			}
		}
	}
	return nil
}
