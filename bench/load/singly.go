// Producers that are one connection each. A whole client for each of thousands would measure the client.
package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// The last that names its topics.
	produceVersion   = 12
	produceTimeoutMs = 30_000
	// Fewer than Kafka's backlog of 50 connections.
	dialsAtOnce = 16
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	formatter  = kmsg.NewRequestFormatter(kmsg.FormatterClientID("load"))
)

type singleProducer struct {
	topic      *topic
	partition  int32
	connection net.Conn
	replies    *bufio.Reader
	// With an id of -1, it is not idempotent.
	id       int64
	epoch    int16
	sequence int32
}

// Each producer is idempotent, sends one record with acks=all, and waits for the answer before it sends the next.
func (t *topic) produceSingly(ctx context.Context, m *meter, records, connections int) (transfer, error) {
	leaders, err := t.leaderAddresses(ctx)
	if err != nil {
		return transfer{}, err
	}
	client, err := t.client()
	if err != nil {
		return transfer{}, err
	}
	numbers := make([]atomic.Int64, t.Partitions)
	for partition, end := range t.Ends {
		numbers[partition].Store(end)
	}
	send := func(p *singleProducer) error { return p.send(numbers[p.partition].Add(1) - 1) }

	producers := make([]*singleProducer, connections)
	err = fewAtOnce(dialsAtOnce, connections, func(index int) (err error) {
		partition := int32(index) % t.Partitions
		if producers[index], err = t.dialProducer(ctx, partition, leaders[partition]); err != nil {
			return err
		}
		if err := producers[index].takeID(ctx, client); err != nil {
			return err
		}
		return send(producers[index])
	})
	client.Close()
	if err != nil {
		return transfer{}, err
	}

	var taken atomic.Int64
	return m.measure(t, func() (int64, error) {
		err := concurrently(connections, func(index int) (err error) {
			for err == nil && taken.Add(1) <= int64(records) {
				err = send(producers[index])
			}
			return err
		})
		for partition := range numbers {
			t.Ends[partition] = numbers[partition].Load()
		}
		return int64(records), err
	})
}

// By partition.
func (t *topic) leaderAddresses(ctx context.Context) ([]string, error) {
	addresses := make([]string, t.Partitions)
	return addresses, t.persist(ctx, func(client *kgo.Client) error {
		metadata, err := t.describe(ctx, client)
		if err != nil {
			return err
		}
		brokers := map[int32]string{}
		for _, broker := range metadata.Brokers {
			brokers[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
		}
		for _, p := range metadata.Topics[0].Partitions {
			if addresses[p.Partition] = brokers[p.Leader]; addresses[p.Partition] == "" {
				return fmt.Errorf("partition %d has no leader", p.Partition)
			}
		}
		return nil
	})
}

// The end of `ctx` closes the connection.
func (t *topic) dialProducer(ctx context.Context, partition int32, address string) (*singleProducer, error) {
	connection, err := t.Access.dialer(&net.Dialer{})(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { connection.Close() })
	replies := bufio.NewReaderSize(connection, 256)
	return &singleProducer{topic: t, partition: partition, connection: connection, replies: replies, id: -1, epoch: -1, sequence: -1}, nil
}

func (p *singleProducer) takeID(ctx context.Context, client *kgo.Client) error {
	for {
		response, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, client)
		if err != nil {
			return err
		}
		// A broker refuses for a moment when it has used up its block of ids.
		if err = kerr.ErrorForCode(response.ErrorCode); !kerr.IsRetriable(err) {
			p.id, p.epoch, p.sequence = response.ProducerID, response.ProducerEpoch, 0
			return err
		}
		time.Sleep(retryPause)
	}
}

func (p *singleProducer) send(number int64) error {
	if _, err := p.connection.Write(p.request(number)); err != nil {
		return err
	}
	p.sequence++
	return p.readAcknowledgement()
}

func (p *singleProducer) request(number int64) []byte {
	record := kmsg.Record{Key: binary.BigEndian.AppendUint64(nil, uint64(number)), Value: p.topic.value(p.partition, number)}
	scratch := record.AppendTo(make([]byte, 0, len(record.Value)+batchOverheadBytes))
	// So far its length was 0, which takes one byte.
	record.Length = int32(len(scratch) - 1)
	now := time.Now().UnixMilli()
	batch := (&kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: p.id, ProducerEpoch: p.epoch, FirstSequence: p.sequence,
		NumRecords: 1, Records: record.AppendTo(scratch[:0]),
	}).AppendTo(nil)
	const lengthAt, crcAt = 8, 17
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthAt-4))
	binary.BigEndian.PutUint32(batch[crcAt:], crc32.Checksum(batch[crcAt+4:], castagnoli))

	partitions := []kmsg.ProduceRequestTopicPartition{{Partition: p.partition, Records: batch}}
	return formatter.AppendRequest(nil, &kmsg.ProduceRequest{
		Version: produceVersion, Acks: -1, TimeoutMillis: produceTimeoutMs,
		Topics: []kmsg.ProduceRequestTopic{{Topic: p.topic.Name, Partitions: partitions}},
	}, 0)
}

func (p *singleProducer) readAcknowledgement() error {
	var size [4]byte
	if _, err := io.ReadFull(p.replies, size[:]); err != nil {
		return err
	}
	frame := make([]byte, binary.BigEndian.Uint32(size[:]))
	if _, err := io.ReadFull(p.replies, frame); err != nil {
		return err
	}
	// A correlation id, and no tags.
	const headerBytes = 5
	response := kmsg.ProduceResponse{Version: produceVersion}
	if err := response.ReadFrom(frame[headerBytes:]); err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}
