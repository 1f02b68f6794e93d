package main

import (
	"fmt"

	"github.com/shirou/gopsutil/v4/process"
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
