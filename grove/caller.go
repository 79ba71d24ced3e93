package grove

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"agent-intercom/internal/lock"
)

// Caller is who takes a work item or is given cards.
type Caller struct {
	Name string `json:"name"`
	// Lock is the path of a flock that is held for as long as the caller is there. A person at a shell has none.
	Lock string `json:"lock,omitempty"`
}

// Named returns the caller under the name that was given, or else GROVE_AUTHOR, or else its own.
func (c Caller) Named(given string) Caller {
	c.Name = cmp.Or(given, os.Getenv("GROVE_AUTHOR"), c.Name)
	return c
}

// is tells apart two programs that give the same name, and lets a person at a shell act under the name of either.
func (c Caller) is(other Caller) bool {
	return c.Name == other.Name && (c.Lock == other.Lock || c.Lock == "" || other.Lock == "")
}

func (c Caller) isGone() bool { return c.Lock != "" && !lock.Held(c.Lock) }

// processLock shows others that this process has the store open.
type processLock struct {
	taking sync.Mutex
	path   string
	held   io.Closer
}

// ProcessLock returns a Caller's Lock that is held until the store is closed. It is for a server that is in no intercom session.
func (s *Store) ProcessLock() (string, error) {
	s.process.taking.Lock()
	defer s.process.taking.Unlock()
	if s.process.held != nil {
		return s.process.path, nil
	}
	s.removeDeadLocks()
	path := filepath.Join(s.home, "server-"+rand.Text()+".lock")
	held, err := lock.Own(path)
	if err != nil {
		return "", err
	}
	s.process.path, s.process.held = path, held
	return path, nil
}

// removeDeadLocks clears up after servers that were killed. It leaves a new file, whose server may be about to lock it.
func (s *Store) removeDeadLocks() {
	entries, _ := os.ReadDir(s.home) // Whatever is missed now goes the next time.
	for _, entry := range entries {
		path := filepath.Join(s.home, entry.Name())
		if isLock, _ := filepath.Match("server-*.lock", entry.Name()); !isLock {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute && !lock.Held(path) {
			_ = os.Remove(path)
		}
	}
}

func (p *processLock) release() error {
	p.taking.Lock()
	defer p.taking.Unlock()
	if p.held == nil {
		return nil
	}
	return errors.Join(os.Remove(p.path), p.held.Close())
}
