// The client of the benchmark and of the fault run, the same for every broker. It reads one JSON command a line
// and prints "#ID " and a JSON answer. One process serves a whole run, so no trial pays for a cold heap.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	commandTimeout = 2 * time.Minute
	heapBytes      = 512 << 20
)

type command struct {
	ID        int
	Op        string
	Pids      []int32
	Topic     topic
	Seconds   float64
	Records   int
	Rate      int
	Stream    streamPlan
	Pipeline  pipelinePlan
	Producers int
	Path      string
}

// The stream that "progress" and "finish" speak of.
var current atomic.Pointer[stream]

// The same for transactions.
var currentPipeline atomic.Pointer[pipeline]

func main() {
	// Collect only when the heap is full, which a latency run never makes it.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(heapBytes)

	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var cmd command
		if err := json.Unmarshal(lines.Bytes(), &cmd); err != nil {
			log.Fatal(err)
		}
		go answer(cmd)
	}
}

func answer(cmd command) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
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
	case "usage":
		return usageOf(cmd.Pids)
	case "create":
		return cmd.Topic.create(ctx)
	case "check":
		return nil, cmd.Topic.checkReplicas(ctx)
	case "delete":
		return nil, cmd.Topic.delete(ctx)
	case "produce":
		return cmd.Topic.produce(ctx, cmd.Records)
	case "consume":
		return cmd.Topic.consume(ctx, cmd.Seconds)
	case "latency":
		runtime.GC()
		return cmd.Topic.latency(ctx, cmd.Rate, cmd.Seconds)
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
