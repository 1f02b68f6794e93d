// The least that any broker must do: read a socket, write a file, and pass the bytes on for the other copies.
package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"strings"
)

const sinkBufferBytes = 1 << 20

// Prints its address, and stores what each connection sends in a file of its own.
func serveSink(directory string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	for {
		connection, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer connection.Close()
			if err := sink(connection, directory); err != nil {
				log.Fatal(err)
			}
		}()
	}
}

// A stream opens with a line that names the other sinks. The answer to its end is the size of all the copies.
func sink(connection net.Conn, directory string) error {
	stream := bufio.NewReader(connection)
	line, err := stream.ReadString('\n')
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(directory, "")
	if err != nil {
		return err
	}
	defer file.Close()
	var followers []*net.TCPConn
	copies := []io.Writer{file}
	for _, address := range strings.Fields(line) {
		follower, err := openStream(address, nil)
		if err != nil {
			return err
		}
		followers, copies = append(followers, follower), append(copies, follower)
	}
	// The wrapper makes the copying use this buffer.
	total, err := io.CopyBuffer(io.MultiWriter(copies...), struct{ io.Reader }{stream}, make([]byte, sinkBufferBytes))
	if err != nil {
		return err
	}
	for _, follower := range followers {
		stored, err := endStream(follower)
		if err != nil {
			return err
		}
		total += stored
	}
	return binary.Write(connection, binary.BigEndian, total)
}

func openStream(address string, followers []string) (*net.TCPConn, error) {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(connection, strings.Join(followers, " "))
	return connection.(*net.TCPConn), err
}

func endStream(connection *net.TCPConn) (storedBytes int64, err error) {
	defer connection.Close()
	if err := connection.CloseWrite(); err != nil {
		return 0, err
	}
	err = binary.Read(connection, binary.BigEndian, &storedBytes)
	return storedBytes, err
}

// The topic's brokers are sinks, and each leads an equal share.
func (t *topic) bareLoop(m *meter, records int) (transfer, error) {
	sinks := len(t.Brokers)
	shareBytes := int64(records/sinks) * t.RecordBytes
	return m.measure(t, func() (int64, error) {
		return int64(records / sinks * sinks), concurrently(sinks, func(index int) error {
			stream, err := openStream(t.Brokers[index], slices.Delete(slices.Clone(t.Brokers), index, index+1))
			for left := shareBytes; left > 0 && err == nil; left -= maxBatchBytes {
				_, err = stream.Write(noise[:min(left, maxBatchBytes)])
			}
			if err != nil {
				return err
			}
			stored, err := endStream(stream)
			if err == nil && stored != shareBytes*int64(sinks) {
				err = fmt.Errorf("the sinks stored %d bytes for %d copies of %d", stored, sinks, shareBytes)
			}
			return err
		})
	})
}
