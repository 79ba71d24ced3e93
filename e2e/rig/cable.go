package rig

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Cable passes TCP connections on to one address, and can be cut.
type Cable struct {
	// Address is where it listens.
	Address string

	target  string
	carried atomic.Int64

	mu sync.Mutex
	// whole is closed while the cable is not cut.
	whole chan struct{}
	open  map[net.Conn]bool
}

// Cable listens on loopback for connections to target.
func (w *World) Cable(target string) *Cable {
	w.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	return w.connect(listener, target)
}

func (w *World) connect(listener net.Listener, target string) *Cable {
	c := &Cable{Address: listener.Addr().String(), target: target, whole: make(chan struct{}), open: map[net.Conn]bool{}}
	c.Mend()
	w.t.Cleanup(func() {
		_ = listener.Close()
		c.Reset()
		c.Mend()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near)
		}
	}()
	return c
}

// Cut stops all traffic without a word to either end, as a pulled cable or a closed lid does.
func (c *Cable) Cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.whole:
		c.whole = make(chan struct{})
	default:
	}
}

// Mend lets traffic go on from where Cut stopped it.
func (c *Cable) Mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.whole:
	default:
		close(c.whole)
	}
}

// Reset closes every connection, and loses what was on its way.
func (c *Cable) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn := range c.open {
		_ = conn.Close()
	}
	clear(c.open)
}

// Carried counts the bytes that have passed, in both directions.
func (c *Cable) Carried() int64 { return c.carried.Load() }

func (c *Cable) carry(near net.Conn) {
	defer c.track(near)()
	c.awaitWhole()
	far, err := net.Dial("tcp", c.target)
	if err != nil {
		return
	}
	defer c.track(far)()
	ended := make(chan struct{}, 2)
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		go func() {
			_, _ = io.Copy(ends[0], cutReader{c, ends[1]}) // An error ends the connection, as its end does.
			ended <- struct{}{}
		}()
	}
	<-ended
}

// track lets Reset close a connection, until the function that it returns does so.
func (c *Cable) track(conn net.Conn) (closeConn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[conn] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, conn)
		_ = conn.Close()
	}
}

func (c *Cable) awaitWhole() {
	c.mu.Lock()
	whole := c.whole
	c.mu.Unlock()
	<-whole
}

// cutReader holds back what it has read while the cable is cut.
type cutReader struct {
	cable *Cable
	from  io.Reader
}

func (r cutReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	r.cable.awaitWhole()
	r.cable.carried.Add(int64(n))
	return n, err
}
