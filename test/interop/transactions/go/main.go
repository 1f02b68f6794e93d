// The application of ../index.ts, with franz-go. It sends no offsets in a transaction that it is told to abort.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

type session struct {
	client *kgo.Client
	// Nil without a group.
	member *kgo.GroupTransactSession
}

func main() {
	sessions := map[string]*session{}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		words := strings.Fields(input.Text())
		if words[1] == "open" {
			sessions[words[0]] = &session{}
		}
		if values, err := sessions[words[0]].perform(context.Background(), words[1], words[2:]); err != nil {
			fmt.Println("= error", err)
		} else {
			fmt.Println("= ok", strings.Join(values, " "))
		}
	}
}

func (s *session) perform(ctx context.Context, command string, arguments []string) ([]string, error) {
	switch command {
	case "open":
		return nil, s.open(arguments)
	case "take":
		return s.take(ctx, arguments[0])
	case "begin":
		return nil, s.client.BeginTransaction()
	case "send":
		return nil, s.client.ProduceSync(ctx, &kgo.Record{Topic: arguments[0], Value: []byte(arguments[1])}).FirstErr()
	case "commit", "abort":
		return nil, s.end(ctx, command == "commit")
	case "close":
		s.client.Close()
		return nil, nil
	}
	return nil, fmt.Errorf("unknown command %q", command)
}

func (s *session) open(arguments []string) (err error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(os.Args[1], ",")...),
		kgo.TransactionalID(arguments[0]),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10 * time.Millisecond),
	}
	if len(arguments) == 1 {
		s.client, err = kgo.NewClient(options...)
		return err
	}
	if arguments[2] == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	s.member, err = kgo.NewGroupTransactSession(append(options, kgo.ConsumerGroup(arguments[1]),
		kgo.ConsumeTopics(arguments[3:]...), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	if err == nil {
		s.client = s.member.Client()
	}
	return err
}

func (s *session) take(ctx context.Context, wanted string) (values []string, err error) {
	count, err := strconv.Atoi(wanted)
	for err == nil && len(values) < count {
		fetches := s.client.PollRecords(ctx, count-len(values))
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
		err = fetches.Err()
	}
	return values, err
}

func (s *session) end(ctx context.Context, commit bool) error {
	if s.member == nil {
		return s.client.EndTransaction(ctx, kgo.TransactionEndTry(commit))
	}
	committed, err := s.member.End(ctx, kgo.TransactionEndTry(commit))
	if err == nil && committed != commit {
		return fmt.Errorf("it aborted instead")
	}
	return err
}
