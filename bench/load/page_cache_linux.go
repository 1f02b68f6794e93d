package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A virtual machine may have given its free memory back to its host, and getting it again can cost more than all
// that a broker does. Whoever came first would pay for that, so this does.
func touchMemory(bytes int) {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return
	}
	defer unix.Munmap(memory)
	// Only for speed, so a refusal does no harm.
	unix.Madvise(memory, unix.MADV_HUGEPAGE)
	for position := 0; position < bytes; position += os.Getpagesize() {
		memory[position] = 1
	}
}

// Takes the segments in a partition's directory out of the page cache, and fails unless they have left it.
func evict(directory string) error {
	var pages, cachedPages int
	err := filepath.WalkDir(directory, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".log") {
			return err
		}
		residence, err := evictFile(path)
		for _, page := range residence {
			pages, cachedPages = pages+1, cachedPages+int(page&1)
		}
		return err
	})
	if err == nil && (pages == 0 || cachedPages*100 > pages) {
		err = fmt.Errorf("%d of the %d pages of %s are still in memory. Is it on a disk?", cachedPages, pages, directory)
	}
	return err
}

// Gives a byte for each page, whose lowest bit says that it is still cached.
func evictFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	// Dirty pages would stay.
	if err := file.Sync(); err != nil {
		return nil, err
	}
	if err := unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
		return nil, err
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	defer unix.Munmap(mapped)
	residence := make([]byte, (len(mapped)+os.Getpagesize()-1)/os.Getpagesize())
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&residence[0])))
	if errno != 0 {
		return nil, errno
	}
	return residence, nil
}
