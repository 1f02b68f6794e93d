package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Longer than a transaction's timeout and a member's session together, with room for a busy machine.
const settleTimeout = 40 * time.Second

type pipelinePlan struct {
	Inputs  []*topic
	Outputs []*topic
}

// The fault run's transactions: writers fill the inputs, a group copies each of their records to an output, and a
// read_committed consumer follows all of it.
type pipeline struct {
	pipelinePlan
	journal
	follower                 *kgo.Client
	stopWriting, stopCopying context.CancelFunc
	writing, copying         sync.WaitGroup

	// These are under the journal's mutex too. By writer, when its last committed transaction began.
	lastCommits map[string]time.Time
	// The inputs whose copies the follower has read.
	copied map[string]bool
}

type pipelineEnd struct {
	Errors []string `json:"errors"`
	// The topics in which a transaction stayed open after its producer had gone.
	Hanging []string `json:"hanging"`
}

func startPipeline(plan pipelinePlan) (p *pipeline, err error) {
	p = &pipeline{pipelinePlan: plan, journal: newJournal(), lastCommits: map[string]time.Time{}, copied: map[string]bool{}}
	for _, t := range plan.Inputs {
		for partition := range t.Partitions {
			p.history.InputPartitions = append(p.history.InputPartitions, t.partitionName(partition))
		}
	}
	p.follower, err = p.Inputs[0].impatientClient(append(consumeCommitted(slices.Concat(p.Inputs, p.Outputs)), kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()))...)
	if err != nil {
		return nil, err
	}
	go p.follow()

	var writing, copying context.Context
	writing, p.stopWriting = context.WithCancel(context.Background())
	copying, p.stopCopying = context.WithCancel(context.Background())
	for name, isOld := range map[string]bool{"w1": false, "w2": false, "old": true} {
		p.locked(func() { p.lastCommits[name] = time.Time{} })
		p.writing.Go(func() { p.write(writing, name, isOld) })
	}
	for _, name := range []string{"k1", "k2"} {
		p.copying.Go(func() { p.copy(copying, name) })
	}
	return p, nil
}

func consumeCommitted(topics []*topic) []kgo.Opt {
	var names []string
	for _, t := range topics {
		names = append(names, t.Name)
	}
	return []kgo.Opt{kgo.ConsumeTopics(names...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(500 * time.Millisecond)}
}

func (p *pipeline) follow() {
	for {
		fetches := p.follower.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		p.note("the follower", fetches.Err())
		for record := range fetches.RecordsAll() {
			p.noteRead("follower", "", record)
			p.locked(func() { p.copied[string(record.Value)] = true })
		}
	}
}

// Waits until every writer has committed a transaction that it began after this call.
func (p *pipeline) progress(ctx context.Context) error {
	now := time.Now()
	return p.await(ctx, func() error {
		for name, began := range p.lastCommits {
			if began.Before(now) {
				return fmt.Errorf("%s commits no transaction", name)
			}
		}
		return nil
	})
}

// Goes on past whatever is stuck, since the history then matters most.
func (p *pipeline) finish(historyPath string) (pipelineEnd, error) {
	end := pipelineEnd{Hanging: []string{}}
	p.stopWriting()
	p.writing.Wait()
	inputs := p.readAll(p.Inputs, &end)

	ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
	defer cancel()
	p.note("the copiers", p.await(ctx, func() error {
		for _, input := range inputs {
			if !p.copied[input] {
				return fmt.Errorf("no copy of %s came", input)
			}
		}
		return nil
	}))
	p.stopCopying()
	p.copying.Wait()
	p.readAll(p.Outputs, &end)
	p.follower.Close()

	p.mutex.Lock()
	defer p.mutex.Unlock()
	end.Errors = p.errors
	return end, p.history.save(historyPath)
}

// The last pass over topics that nobody writes to any more. Gives the keys that it read.
func (p *pipeline) readAll(topics []*topic, end *pipelineEnd) (keys []string) {
	ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
	defer cancel()
	for _, t := range topics {
		ends, err := t.stableEnds(ctx)
		if err != nil {
			end.Hanging = append(end.Hanging, err.Error())
			continue
		}
		p.note("the last reads", t.readCommitted(ctx, make([]int64, t.Partitions), ends, func(record *kgo.Record) {
			p.noteRead("last", "", record)
			keys = append(keys, string(record.Key))
		}))
	}
	return keys
}
