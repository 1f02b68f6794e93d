package main

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	requestTimeout = time.Second
	// The client adds this to its wait for a produce request, so it takes the least that franz-go allows.
	replicationTimeout = 100 * time.Millisecond
	backoff            = 100 * time.Millisecond
)

// Gives up on a silent connection within a second, and waits no more than its backoff to ask for metadata again.
func (t *topic) impatientClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(t.impatientOptions(options...)...)
}

func (t *topic) impatientOptions(options ...kgo.Opt) []kgo.Opt {
	dialer := &backingOffDialer{connect: t.Access.dialer(&net.Dialer{Timeout: requestTimeout})}
	return t.options(append([]kgo.Opt{
		kgo.Dialer(dialer.dial),
		kgo.WithHooks(dialer),
		kgo.RequestTimeoutOverhead(requestTimeout - replicationTimeout),
		kgo.RetryBackoffFn(func(int) time.Duration { return backoff }),
		kgo.MetadataMinAge(backoff),
		// Or a node that dies just after accepting a connection is taken for one that wants TLS.
		kgo.AlwaysRetryEOF(),
	}, options...)...)
}

// The reconnect backoff that franz-go lacks. A frozen broker still accepts connections, and franz-go makes two
// for each request that it has queued, one after another, so it would wait out a dozen timeouts in place of one.
type backingOffDialer struct {
	connect dialFunc
	// By address, when a new connection last went unanswered.
	timedOut sync.Map
}

func (d *backingOffDialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if when, ok := d.timedOut.Load(address); ok && time.Since(when.(time.Time)) < backoff {
		return nil, &net.OpError{Op: "dial", Net: network, Err: errors.New("backing off from a silent broker")}
	}
	return d.connect(ctx, network, address)
}

func (d *backingOffDialer) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	// The second is how a TLS handshake times out.
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		d.timedOut.Store(net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), time.Now())
	}
}
