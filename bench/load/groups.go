package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

const (
	groupsAtOnce = 16
	// The members send no heartbeats, and must outlast the measurement.
	sessionTimeoutMs = 600_000
	// The last that names its topics.
	offsetCommitVersion = 9
)

// Leaves so many stable groups, each with one member and a committed offset for every partition.
func (t *topic) formGroups(ctx context.Context, count int) error {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), offsetCommitVersion)
	return concurrently(groupsAtOnce, func(first int) error {
		client, err := t.client(kgo.MaxVersions(versions))
		if err != nil {
			return err
		}
		defer client.Close()
		for index := first; index < count; index += groupsAtOnce {
			name := fmt.Sprintf("%s-%d", t.Name, index)
			for err = t.formGroup(ctx, client, name); kerr.IsRetriable(err); err = t.formGroup(ctx, client, name) {
				time.Sleep(retryPause)
			}
			if err != nil {
				return fmt.Errorf("group %s: %w", name, err)
			}
		}
		return nil
	})
}

func (t *topic) formGroup(ctx context.Context, client *kgo.Client, name string) error {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{t.Name}}
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType = name, "consumer"
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = sessionTimeoutMs, sessionTimeoutMs
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
	joined, err := join.RequestWith(ctx, client)
	if err == nil && joined.ErrorCode == kerr.MemberIDRequired.Code {
		join.MemberID = joined.MemberID
		joined, err = join.RequestWith(ctx, client)
	}
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(joined.ErrorCode); err != nil {
		return err
	}

	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.Generation, sync.MemberID = name, joined.Generation, joined.MemberID
	sync.ProtocolType, sync.Protocol = &join.ProtocolType, joined.Protocol
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID}}
	synced, err := sync.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(synced.ErrorCode); err != nil {
		return err
	}

	offsets := kmsg.OffsetCommitRequestTopic{Topic: t.Name}
	for partition, end := range t.Ends {
		offsets.Partitions = append(offsets.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: int32(partition), Offset: end, LeaderEpoch: -1})
	}
	commit := kmsg.NewPtrOffsetCommitRequest()
	commit.Group, commit.Generation, commit.MemberID = name, joined.Generation, joined.MemberID
	commit.Topics = append(commit.Topics, offsets)
	committed, err := commit.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, partition := range committed.Topics[0].Partitions {
		if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
			return err
		}
	}
	return nil
}
