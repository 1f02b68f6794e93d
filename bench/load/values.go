package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
)

const (
	// A prime, so that neighbouring partitions and offsets never share a value, and larger than a batch, so
	// that no batch repeats itself.
	valuePeriod    = 1_048_573
	maxRecordBytes = 1 << 20
)

var noise = func() []byte {
	bytes := make([]byte, valuePeriod+maxRecordBytes)
	rand.NewChaCha8([32]byte{}).Read(bytes)
	return bytes
}()

// JSON with repeated names and varied values, for codecs to work on.
var events = sync.OnceValue(func() (text []byte) {
	random := rand.New(rand.NewChaCha8([32]byte{}))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for ms := int64(1_700_000_000_000); len(text) < valuePeriod+maxRecordBytes; ms += random.Int64N(50) {
		text = fmt.Appendf(text,
			`{"id":"%016x","time":%d,"user":%d,"action":"%s","path":"/products/%d","country":"%s","agent":"%s","status":%s,"durationMs":%d}`,
			random.Uint64(), ms, random.IntN(100_000), pick("view", "search", "add_to_cart", "checkout"), random.IntN(5000),
			pick("BR", "DE", "IN", "JP", "NG", "US"), pick("Firefox on Linux", "Safari on iOS", "Chrome on Android"),
			pick("200", "200", "200", "304", "404"), random.IntN(900))
	}
	return text
})

// What the record with a number must hold. It is a view, so it costs nothing to make and little to check.
func (t *topic) value(partition int32, number int64) []byte {
	start := (int64(partition)*100_003 + number*t.RecordBytes) % valuePeriod
	if t.Codec != "" {
		return events()[start : start+t.RecordBytes]
	}
	return noise[start : start+t.RecordBytes]
}
