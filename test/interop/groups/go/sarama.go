package main

import (
	"context"
	"log"
	"time"

	"github.com/IBM/sarama"
)

type saramaClient []string

func (servers saramaClient) producer(topic string) func(string) error {
	config := sarama.NewConfig()
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Retry.Max = 100
	producer, err := sarama.NewSyncProducer(servers, config)
	check(err)
	return func(value string) error {
		text := sarama.StringEncoder(value)
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Key: text, Value: text})
		return err
	}
}

func (servers saramaClient) member(ctx context.Context, topic, groupID, _ string) {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond
	config.Consumer.Group.Heartbeat.Interval = 300 * time.Millisecond
	group, err := sarama.NewConsumerGroup(servers, groupID, config)
	check(err)
	// Consume returns at each rebalance.
	for ctx.Err() == nil {
		if err := group.Consume(ctx, []string{topic}, reporter{}); err != nil {
			log.Print(err)
			time.Sleep(200 * time.Millisecond)
		}
	}
	check(group.Close())
}

type reporter struct{}

func (reporter) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (reporter) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (reporter) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		report(message.Partition, message.Offset, message.Value)
		session.MarkMessage(message, "")
	}
	return nil
}
