package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
)

const (
	// Shorter than some outages, so that coordinators abort transactions whose producers are still trying.
	transactionTimeout = 3 * time.Second
	// After this a producer is given up, and its successor fences it.
	patience        = 6 * time.Second
	sessionTimeout  = 3 * time.Second
	transactionGap  = 50 * time.Millisecond
	maxWrites       = 5
	maxCopiesAtOnce = 200
)

// What a producer is told when its transaction has timed out, or a stale request of its own has fenced it.
var lostTransaction = []error{kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.TransactionAbortable, kerr.OperationNotAttempted, kerr.ConcurrentTransactions}

// Commits most transactions, aborts some, and walks away from a few. After any error it starts a new producer.
func (p *pipeline) write(ctx context.Context, name string, isOld bool) {
	id := name
	var client *kgo.Client
	for number := 0; ctx.Err() == nil; number++ {
		if client == nil {
			options := transactorOptions(id)
			if isOld {
				options = append(options, kgo.MaxVersions(kversion.V3_9_0()))
			}
			client = must(p.Inputs[0].impatientClient(options...))
		}
		txn, began := p.begin(name, number), time.Now()
		inputs := make([]string, 1+rand.IntN(maxWrites))
		draw := rand.Float64()
		isLeftToTimeOut, isLeftToSuccessor, isAborted := draw < 0.002, draw < 0.03, draw < 0.2
		isSound := p.attempt(txn, client, p.Inputs, inputs, func(ctx context.Context) error {
			switch {
			case isLeftToSuccessor:
				return nil
			case isAborted:
				return client.EndTransaction(ctx, kgo.TryAbort)
			}
			return p.commit(txn, func() (bool, error) {
				err := client.EndTransaction(ctx, kgo.TryCommit)
				if err == nil {
					p.locked(func() { p.lastCommits[name] = began })
				}
				return err == nil, err
			})
		})
		if isLeftToTimeOut {
			id = txn.Name
		}
		// In the older protocol a delayed request can join its producer's next transaction, on any broker. Only a
		// new epoch for each one rules that out.
		if !isSound || isLeftToSuccessor || isOld {
			client.Close()
			client = nil
		}
		time.Sleep(transactionGap)
	}
	if client != nil {
		client.Close()
	}
}

// A member of the group that makes one output of each input. After any error it joins anew.
func (p *pipeline) copy(ctx context.Context, name string) {
	for number := 0; ctx.Err() == nil; {
		options := append(slices.Concat(transactorOptions(name), consumeCommitted(p.Inputs)), kgo.ConsumerGroup("copiers"),
			kgo.SessionTimeout(sessionTimeout), kgo.RebalanceTimeout(sessionTimeout), kgo.HeartbeatInterval(300*time.Millisecond))
		member := must(kgo.NewGroupTransactSession(p.Inputs[0].impatientOptions(options...)...))
		for isSound := true; isSound && ctx.Err() == nil; number++ {
			if records := member.PollRecords(ctx, maxCopiesAtOnce).Records(); len(records) > 0 {
				isSound = p.copyRecords(member, p.begin(name, number), records)
			}
			time.Sleep(transactionGap)
		}
		member.Close()
	}
}

func (p *pipeline) copyRecords(member *kgo.GroupTransactSession, txn *transaction, records []*kgo.Record) bool {
	var inputs []string
	for _, record := range records {
		p.noteRead(txn.Name, txn.Name, record)
		inputs = append(inputs, string(record.Key))
	}
	return p.attempt(txn, member.Client(), p.Outputs, inputs, func(ctx context.Context) error {
		if rand.Float64() < 0.1 {
			_, err := member.End(ctx, kgo.TryAbort)
			return err
		}
		// When it reports an abort, a commit may have been tried first, so the outcome stays unknown.
		return p.commit(txn, func() (bool, error) { return member.End(ctx, kgo.TryCommit) })
	})
}

func (p *pipeline) commit(txn *transaction, ask func() (bool, error)) error {
	settle := func(outcome string) { p.locked(func() { txn.Outcome = outcome }) }
	settle("unknown")
	committed, err := ask()
	if committed {
		settle("committed")
	} else if err == kerr.InvalidTxnState {
		// EndTxn's answer, Kafka's too, once a timeout has aborted the transaction. The history holds the broker to it.
		settle("aborted")
		return errors.New("the transaction timed out")
	}
	return err
}

func transactorOptions(transactionalID string) []kgo.Opt {
	return []kgo.Opt{
		kgo.TransactionalID(transactionalID),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProduceRequestTimeout(replicationTimeout),
		kgo.UnknownTopicRetries(-1),
	}
}

// It counts as aborted until a commit is asked for.
func (p *pipeline) begin(producer string, number int) *transaction {
	txn := &transaction{Name: fmt.Sprintf("%s.%d", producer, number), Outcome: "aborted"}
	p.locked(func() { p.history.Transactions = append(p.history.Transactions, txn) })
	return txn
}

// Sends a record for each input to any partition of the topics, and then calls `end`. False if the client failed.
func (p *pipeline) attempt(txn *transaction, client *kgo.Client, topics []*topic, inputs []string, end func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// Not every wait of the client's heeds a context. The caller's closing of it ends the rest.
	outcome := make(chan error, 1)
	go func() {
		err := client.BeginTransaction()
		if err == nil {
			err = p.sendAll(ctx, txn, client, topics, inputs)
		}
		if err == nil {
			err = end(ctx)
		}
		outcome <- err
	}()
	select {
	case <-ctx.Done():
		return false
	case err := <-outcome:
		if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable && !slices.Contains(lostTransaction, error(refusal)) {
			p.note(txn.Name, err)
		}
		return err == nil
	}
}

func (p *pipeline) sendAll(ctx context.Context, txn *transaction, client *kgo.Client, topics []*topic, inputs []string) error {
	sends := map[*kgo.Record]*send{}
	var records []*kgo.Record
	for index, input := range inputs {
		t := topics[rand.IntN(len(topics))]
		partition, value := rand.Int32N(t.Partitions), fmt.Sprintf("%s-%d", txn.Name, index)
		record := &kgo.Record{Topic: t.Name, Partition: partition, Key: []byte(value), Value: []byte(input)}
		records = append(records, record)
		sends[record] = &send{
			Partition: t.partitionName(partition), Producer: txn.Name, Value: value, Outcome: "unknown", Transaction: txn.Name, Input: input,
		}
		p.locked(func() { p.history.Sends = append(p.history.Sends, sends[record]) })
	}
	results := client.ProduceSync(ctx, records...)
	for _, result := range results {
		if sent := sends[result.Record]; result.Err == nil {
			p.locked(func() { sent.Outcome, sent.Offset = "ok", &result.Record.Offset })
		}
	}
	return results.FirstErr()
}

// For a client that fails to open, which only a wrong option can cause.
func must[Value any](value Value, err error) Value {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
