// The client of the benchmark and of the fault run, the same for every broker. It reads one JSON command a line
// and prints "#ID " and a JSON answer. One process serves a whole run, so no trial pays for a cold heap.
package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	// Unless the command has its own.
	commandTimeout  = 2 * time.Minute
	maxCommandBytes = 16 << 20
	heapBytes       = 512 << 20
)

type command struct {
	ID             int
	Op             string
	TimeoutSeconds float64
	Meter          meter
	Pids           []int32
	Topic          topic
	// Takes a light load meanwhile.
	Beside    topic
	Seconds   float64
	Records   int
	Rate      int
	Groups    int
	Producers int
	Stream    streamPlan
	Pipeline  pipelinePlan
	Path      string
	AnyLeader bool
}

// The stream that "progress" and "finish" speak of.
var current atomic.Pointer[stream]

// The same for transactions.
var currentPipeline atomic.Pointer[pipeline]

// Ends the ill-behaved clients.
var stopPests atomic.Pointer[func() pestTally]

func main() {
	if len(os.Args) == 3 && os.Args[1] == "sink" {
		log.Fatal(serveSink(os.Args[2]))
	}
	// Collect only when the heap is full, which a latency run never makes it.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(heapBytes)

	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, maxCommandBytes)
	ctx, abandon := context.WithCancel(context.Background())
	defer func() { abandon() }()
	for lines.Scan() {
		var cmd command
		if err := json.Unmarshal(lines.Bytes(), &cmd); err != nil {
			log.Fatal(err)
		}
		if cmd.Op == "abandon" {
			abandon()
			ctx, abandon = context.WithCancel(context.Background())
		}
		go answer(ctx, cmd)
	}
}

func answer(ctx context.Context, cmd command) {
	timeout := cmp.Or(time.Duration(cmd.TimeoutSeconds*float64(time.Second)), commandTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := perform(ctx, cmd)
	reply := map[string]any{"result": result}
	if err != nil {
		reply = map[string]any{"error": err.Error()}
	}
	line, err := json.Marshal(reply)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("#%d %s\n", cmd.ID, line)
}

func perform(ctx context.Context, cmd command) (any, error) {
	switch cmd.Op {
	case "version":
		return clientVersion(), nil
	case "abandon":
		return nil, nil
	case "usage":
		return usageOf(cmd.Pids)
	case "create":
		return cmd.Topic.create(ctx)
	case "check":
		return nil, cmd.Topic.checkReplicas(ctx, cmd.AnyLeader)
	case "delete":
		return nil, cmd.Topic.delete(ctx)
	case "quiet":
		quiet, _, err := untilQuiet(cmd.Pids, 0)
		return quiet, err
	case "evict":
		return nil, evict(cmd.Path)
	case "probe":
		return cmd.Topic.probe(ctx)
	case "produce":
		return cmd.Topic.produce(ctx, &cmd.Meter, cmd.Records)
	case "produce singly":
		return cmd.Topic.produceSingly(ctx, &cmd.Meter, cmd.Records, cmd.Producers)
	case "consume":
		return cmd.Topic.consume(ctx, &cmd.Meter, cmd.Seconds)
	case "tail":
		return cmd.Topic.tail(ctx, &cmd.Meter, cmd.Records, cmd.Groups)
	case "catch up":
		return cmd.Topic.catchUp(ctx, &cmd.Meter, &cmd.Beside, cmd.Rate)
	case "latency":
		return cmd.Topic.latency(ctx, &cmd.Meter, cmd.Rate, cmd.Seconds)
	case "fail over":
		return cmd.Topic.failOver(ctx, cmd.Pids[0])
	case "bare loop":
		return cmd.Topic.bareLoop(&cmd.Meter, cmd.Records)
	case "form groups":
		return nil, cmd.Topic.formGroups(ctx, cmd.Groups)
	case "pester":
		stop, err := cmd.Topic.pester(ctx)
		stopPests.Store(&stop)
		return nil, err
	case "stop pestering":
		return (*stopPests.Load())(), nil
	case "stream":
		started, err := cmd.Topic.startStream(cmd.Stream)
		current.Store(started)
		return nil, err
	case "progress":
		return current.Load().progress(ctx)
	case "finish":
		return current.Load().finish(cmd.Path)
	case "commit":
		return cmd.Topic.commitRate(ctx, cmd.Producers, cmd.Seconds)
	case "verify commits":
		return cmd.Topic.verifyCommits(ctx, int64(cmd.Records))
	case "pipeline":
		started, err := startPipeline(cmd.Pipeline)
		currentPipeline.Store(started)
		return nil, err
	case "pipeline progress":
		return nil, currentPipeline.Load().progress(ctx)
	case "finish pipeline":
		return currentPipeline.Load().finish(cmd.Path)
	}
	return nil, fmt.Errorf("unknown command %q", cmd.Op)
}

func clientVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/twmb/franz-go" {
				return fmt.Sprintf("franz-go %s on %s", module.Version, info.GoVersion)
			}
		}
	}
	return "franz-go"
}
