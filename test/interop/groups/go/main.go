// The application of ../index.ts, with the Go client that the first argument names.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
)

type client interface {
	producer(topic string) (send func(value string) error)
	// member consumes until the context ends, and then leaves the group.
	member(ctx context.Context, topic, group, protocol string)
}

func main() {
	servers := strings.Split(os.Args[3], ",")
	chosen := map[string]client{
		"franz":     franzClient(servers),
		"sarama":    saramaClient{servers, 1},
		"sarama-v0": saramaClient{servers, 0},
	}[os.Args[1]]
	if os.Args[2] == "produce" {
		send := chosen.producer(os.Args[4])
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			check(send(input.Text()))
			fmt.Println("sent", input.Text())
		}
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	chosen.member(ctx, os.Args[4], os.Args[5], os.Args[6])
}

func report(partition int32, offset int64, value []byte) {
	fmt.Println("read", partition, offset, string(value))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
