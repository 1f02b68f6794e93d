//go:build !linux

package main

import "errors"

func touchMemory(int) {}

func evict(string) error {
	return errors.New("emptying the page cache of a file needs Linux")
}
