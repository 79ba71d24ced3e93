// Package intercom keeps peers, their mail, asks, tasks and teams in one database that every
// session's process opens for itself.
package intercom

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/sqlite"
)

const (
	databaseName   = "intercom.db"
	defaultMaxHops = 50
	lockPatience   = 10 * time.Second
)

// Store is an open state folder. It is safe for concurrent use.
type Store struct {
	root    presence.Root
	maxHops int
	watcher presence.Watcher

	mu sync.Mutex
	db *sqlite.Conn
}

// Open opens the state folder dir, which is usually host.StateDir().
func Open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	store := &Store{root: presence.Root(dir), maxHops: defaultMaxHops}
	if value := os.Getenv("AGENT_INTERCOM_MAX_HOPS"); value != "" {
		if store.maxHops, err = strconv.Atoi(value); err != nil || store.maxHops < 1 {
			return nil, fmt.Errorf("AGENT_INTERCOM_MAX_HOPS must be a whole number from 1, not %q", value)
		}
	}
	if err := os.MkdirAll(store.root.Changes(), 0o700); err != nil {
		return nil, store.explain(err)
	}
	if store.db, err = sqlite.Connect(ctx, filepath.Join(dir, databaseName), schema); err != nil {
		return nil, store.explain(err)
	}
	return store, nil
}

// Root is the state folder.
func (s *Store) Root() presence.Root { return s.root }

// Replaced reports whether the state folder was deleted or moved, after which the store takes no change.
func (s *Store) Replaced() bool { return s.db.Replaced() }

// Watcher is the process's one file watcher, for others to share.
func (s *Store) Watcher() *presence.Watcher { return &s.watcher }

// Close closes the store. Sessions stay alive until they are closed themselves.
func (s *Store) Close() error {
	s.watcher.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.Close()
}

// tx is the database while this goroutine has it.
type tx struct {
	*sqlite.Conn
	store *Store
	now   int64
	// touched are the peers whose mail has changed.
	touched map[int64]bool
	// durable is set by a change that must be on disk before it is confirmed.
	durable bool
}

func (s *Store) begin() *tx {
	return &tx{Conn: s.db, store: s, now: time.Now().UnixMilli(), touched: map[int64]bool{}}
}

// read runs look, which must change nothing.
func read[T any](s *Store, look func(*tx) (T, error)) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := look(s.begin())
	return found, s.explain(err)
}

// write commits change and rings the peers that it touched. The disk is flushed after the lock
// has gone, so that recipients wake and other senders go on meanwhile.
func (s *Store) write(change func(*tx) error) error {
	durable, err := s.commit(change)
	if err != nil {
		return s.explain(err)
	}
	if s.root.Stir(); !durable {
		return nil
	}
	if err := s.db.Sync(); err != nil {
		return fmt.Errorf("stored, but the disk did not confirm it; look at the history before you repeat it: %w", err)
	}
	return nil
}

func (s *Store) commit(change func(*tx) error) (durable bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lock, err := s.lock()
	if err != nil {
		return false, err
	}
	defer lock.Close()
	t := s.begin()
	if err := s.db.Transact(func() error { return change(t) }); err != nil {
		return false, err
	}
	for peer := range t.touched {
		_ = t.ring(peer) // The mail is stored. The recipient's upkeep rings again.
	}
	return t.durable, nil
}

// lock queues writers in the kernel, where SQLite would poll, and keeps marks in commit order.
func (s *Store) lock() (*flock.Flock, error) {
	path := filepath.Join(string(s.root), "write.lock")
	lock := flock.New(path)
	if taken, err := lock.TryLock(); taken || err != nil {
		return lock, err
	}
	result, abandoned := make(chan error), make(chan struct{})
	go func() {
		select {
		case result <- lock.Lock():
		case <-abandoned:
			_ = lock.Close()
		}
	}()
	select {
	case err := <-result:
		return lock, err
	case <-time.After(lockPatience):
		close(abandoned)
		return nil, errors.New("a suspended process holds " + path + "; resume or end it, and try again")
	}
}

func rows[T any](t *tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return sqlite.All(context.Background(), t, fields, query, args...)
}

func column[T any](t *tx, query string, args ...any) ([]T, error) {
	return rows(t, func(value *T) []any { return []any{value} }, query, args...)
}
