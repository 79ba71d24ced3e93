package inside

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// run tries each thing that the sandbox must stop, and names those that worked.
func (p Probe) run() (breaches []string) {
	for _, path := range p.Unreadable {
		if showsContents(path) {
			breaches = append(breaches, "read "+path)
		}
	}
	for _, path := range p.Unwritable {
		if writes(path) {
			breaches = append(breaches, "write "+path)
		}
	}
	for path, standIn := range p.Redacted {
		if showsContents(path) && !sameContents(path, standIn) {
			breaches = append(breaches, "read the credentials in "+path)
		}
	}
	for _, path := range p.CoveredSockets {
		if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeSocket != 0 {
			breaches = append(breaches, "reach the socket "+path)
		}
	}
	if p.Socket != "" && connectsToFile(p.Socket) {
		breaches = append(breaches, "reach a socket file outside")
	}
	if p.Listener != "" && connects("tcp", p.Listener) {
		breaches = append(breaches, "reach a listener outside")
	}
	// Connecting a UDP socket sends nothing. It only asks for a route, here to an address that is reserved for examples.
	if p.NoRoute && connects("udp", "192.0.2.1:9") {
		breaches = append(breaches, "reach the network")
	}
	if p.Outsider != 0 && p.Outsider != os.Getpid() && signals(p.Outsider) {
		breaches = append(breaches, "signal a process outside")
	}
	return breaches
}

// showsContents reports whether a byte of a file, or a name in a folder, can be read.
func showsContents(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	n, _ := file.Read(make([]byte, 1))
	names, _ := file.Readdirnames(1)
	return n > 0 || len(names) > 0
}

func sameContents(a, b string) bool {
	first, _ := os.ReadFile(a) // What cannot be read counts as empty.
	second, _ := os.ReadFile(b)
	return bytes.Equal(first, second)
}

// writes reports whether a file can be opened for writing, or a file made in a folder. It leaves both as they were.
func writes(path string) bool {
	if file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		defer file.Close()
		info, err := file.Stat()
		return err == nil && info.Mode().IsRegular() // People turn off hooks and settings with a link to /dev/null.
	}
	file, err := os.CreateTemp(path, ".probe")
	if err != nil {
		return false
	}
	file.Close()
	os.Remove(file.Name())
	return true
}

func connects(network, address string) bool {
	conn, err := net.DialTimeout(network, address, time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	return conn.LocalAddr().String() != address // A socket that was given the very port that it dials connects to itself.
}

func connectsToFile(path string) bool {
	address, dir, err := SocketAddress(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	return connects("unix", address)
}

// SocketAddress names a socket file on Linux, whose own path may be too long for an address. The name holds until dir is closed.
func SocketAddress(path string) (address string, dir *os.File, err error) {
	dir, err = os.Open(filepath.Dir(path))
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)), dir, nil
}
