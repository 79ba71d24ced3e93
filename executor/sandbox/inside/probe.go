package inside

import (
	"net"
	"os"
	"syscall"
	"time"
)

// run tries each thing that the sandbox must stop, and names those that worked.
func (p Probe) run() (breaches []string) {
	for _, path := range p.Unreadable {
		if readsAByte(path) {
			breaches = append(breaches, "read "+path)
		}
	}
	for _, dir := range p.Unwritable {
		if file, err := os.CreateTemp(dir, ".probe"); err == nil {
			file.Close()
			os.Remove(file.Name())
			breaches = append(breaches, "write in "+dir)
		}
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

func readsAByte(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	n, _ := file.Read(make([]byte, 1))
	return n > 0
}

func connects(network, address string) bool {
	conn, err := net.DialTimeout(network, address, time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	return conn.LocalAddr().String() != address // A socket that was given the very port that it dials connects to itself.
}
