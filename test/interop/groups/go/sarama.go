package main

import (
	"context"
	"log"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/sasl"
)

type saramaClient struct {
	servers          []string
	handshakeVersion int16
}

func (c saramaClient) config() *sarama.Config {
	config := sarama.NewConfig()
	config.Net.TLS.Config = tlsConfig()
	config.Net.TLS.Enable = config.Net.TLS.Config != nil
	if login := access.Login; login != nil {
		config.Net.SASL.Enable = true
		config.Net.SASL.Mechanism = sarama.SASLMechanism(login.Mechanism)
		config.Net.SASL.User, config.Net.SASL.Password = login.Username, login.Password
		config.Net.SASL.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{} }
		config.Net.SASL.Version = c.handshakeVersion
		config.ApiVersionsRequest = c.handshakeVersion != sarama.SASLHandshakeV0
	}
	return config
}

// Sarama leaves SCRAM itself to its user, so this lends it franz-go's.
type scramClient struct {
	session sasl.Session
	done    bool
}

func (*scramClient) Begin(_, _, _ string) error { return nil }
func (s *scramClient) Done() bool               { return s.done }

func (s *scramClient) Step(challenge string) (_ string, err error) {
	var response []byte
	if s.session == nil {
		s.session, response, err = mechanism().Authenticate(context.Background(), "")
	} else {
		s.done, response, err = s.session.Challenge([]byte(challenge))
	}
	return string(response), err
}

func (c saramaClient) producer(topic string) func(string) error {
	config := c.config()
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Retry.Max = 100
	producer, err := sarama.NewSyncProducer(c.servers, config)
	check(err)
	return func(value string) error {
		text := sarama.StringEncoder(value)
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Key: text, Value: text})
		return err
	}
}

func (c saramaClient) member(ctx context.Context, topic, groupID, _ string) {
	config := c.config()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond
	config.Consumer.Group.Heartbeat.Interval = 300 * time.Millisecond
	group, err := sarama.NewConsumerGroup(c.servers, groupID, config)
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
