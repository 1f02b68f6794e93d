package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	quietWindow     = 200 * time.Millisecond
	quietCores      = 0.2
	maxQuietWindows = 15
	memoryInterval  = 250 * time.Millisecond
)

type usage struct {
	// User and system time of all the processes together.
	CPUSeconds float64 `json:"cpuSeconds"`
	// Of the largest process.
	ResidentBytes uint64 `json:"residentBytes"`
}

func usageOf(pids []int32) (usage, error) {
	var total usage
	for _, pid := range pids {
		target := process.Process{Pid: pid}
		times, err := target.Times()
		if err != nil {
			return total, fmt.Errorf("process %d: %w", pid, err)
		}
		memory, err := target.MemoryInfo()
		if err != nil {
			return total, fmt.Errorf("process %d: %w", pid, err)
		}
		total.CPUSeconds += times.User + times.System
		total.ResidentBytes = max(total.ResidentBytes, memory.RSS)
	}
	return total, nil
}

// Waits, within reason, until the processes use little more than `idleCores`, and gives what they use then.
func untilQuiet(pids []int32, idleCores float64) (now usage, cores float64, err error) {
	now, err = usageOf(pids)
	for window := 0; err == nil && len(pids) > 0 && window < maxQuietWindows; window++ {
		before := now
		time.Sleep(quietWindow)
		now, err = usageOf(pids)
		if cores = (now.CPUSeconds - before.CPUSeconds) / quietWindow.Seconds(); cores <= idleCores+quietCores {
			break
		}
	}
	return now, cores, err
}

// Measures the timed part of a command, which leaves out connecting. The zero value takes only the time.
type meter struct {
	// The brokers' processes.
	Pids []int32
	// How much the page cache is about to grow.
	FileBytes int
}

type transfer struct {
	Records           int64   `json:"records"`
	Seconds           float64 `json:"seconds"`
	Ends              []int64 `json:"ends"`
	BrokerCPUSeconds  float64 `json:"brokerCpuSeconds"`
	ClientCPUSeconds  float64 `json:"clientCpuSeconds"`
	PeakResidentBytes uint64  `json:"peakResidentBytes"`
}

// The brokers are charged until they are as quiet as before, so putting work off earns nothing.
func (m *meter) measure(t *topic, work func() (records int64, err error)) (transfer, error) {
	self := []int32{int32(os.Getpid())}
	_, idleCores, err := untilQuiet(m.Pids, 0)
	if err != nil {
		return transfer{}, err
	}
	runtime.GC()
	if m.FileBytes > 0 {
		touchMemory(m.FileBytes)
	}
	peak := m.watchMemory()
	brokersBefore, err1 := usageOf(m.Pids)
	clientBefore, err2 := usageOf(self)
	start := time.Now()
	records, err := work()
	seconds := time.Since(start).Seconds()
	client, err3 := usageOf(self)
	brokers, _, err4 := untilQuiet(m.Pids, idleCores)
	return transfer{
		Records:           records,
		Seconds:           seconds,
		Ends:              t.Ends,
		BrokerCPUSeconds:  brokers.CPUSeconds - brokersBefore.CPUSeconds,
		ClientCPUSeconds:  client.CPUSeconds - clientBefore.CPUSeconds,
		PeakResidentBytes: max(peak(), brokers.ResidentBytes),
	}, errors.Join(err, err1, err2, err3, err4)
}

// Samples until the returned function is called.
func (m *meter) watchMemory() func() uint64 {
	result := make(chan uint64)
	go func() {
		var peak uint64
		for ticks := time.Tick(memoryInterval); ; {
			select {
			case result <- peak:
				return
			case <-ticks:
				// A process that has gone fails the last reading.
				now, _ := usageOf(m.Pids)
				peak = max(peak, now.ResidentBytes)
			}
		}
	}()
	return func() uint64 { return <-result }
}
