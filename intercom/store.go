// Package intercom keeps peers, their mail, asks, tasks and teams in one database that every
// session's process opens for itself.
package intercom

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/lock"
	"agent-intercom/internal/sqlite"
)

const databaseName = "intercom.db"

// Store is an open state folder. It is safe for concurrent use.
type Store struct {
	root       presence.Root
	maxHops    int
	transports []Transport
	watcher    presence.Watcher
	links      openLinks

	// mu guards db. A writer takes it after the write lock, so that reads go on while it waits for another process.
	mu sync.Mutex
	db *sqlite.Conn
}

// Open opens the state folder dir, which is usually host.StateDir(). Sessions that join it can write to
// the peers of the given transports.
func Open(ctx context.Context, dir string, transports ...Transport) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	maxHops, err := configuredMaxHops()
	if err != nil {
		return nil, err
	}
	store := &Store{root: presence.Root(dir), maxHops: maxHops, transports: transports}
	if err := os.MkdirAll(store.root.Changes(), 0o700); err != nil {
		return nil, store.explain(err)
	}
	store.db, err = sqlite.Connect(ctx, filepath.Join(dir, databaseName), schema)
	if err != nil {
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

// LogFault records, for doctor to show, the error of work that has no caller to tell. It ignores nil.
func (s *Store) LogFault(work string, err error) { faultlog.Record(string(s.root), work, err) }

// Close closes the store. Sessions stay alive until they are closed themselves.
func (s *Store) Close() error {
	s.watcher.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.Close()
}

// CloseAtExit is Close for a process that is about to end. The last process to close a database copies the log into it,
// and the next one makes a new log. That costs four syncs, so a small log is left as it is.
func (s *Store) CloseAtExit() {
	const cheapToReplay = 512 << 10
	log, err := os.Stat(filepath.Join(string(s.root), databaseName+"-wal"))
	if err != nil || log.Size() > cheapToReplay {
		_ = s.Close() // All that was confirmed is on disk either way.
	}
}

// tx is the database while this goroutine has it.
type tx struct {
	*sqlite.Conn
	store *Store
	now   int64
	// touched are the peers whose mail has changed.
	touched map[int64]bool
	// outgoing are the transports that have new mail to carry.
	outgoing map[string]bool
	// durable is set by a change that must be on disk before it is confirmed.
	durable bool
}

func (s *Store) begin() *tx {
	return &tx{Conn: s.db, store: s, now: time.Now().UnixMilli(), touched: map[int64]bool{}, outgoing: map[string]bool{}}
}

// read runs look, which must change nothing.
func read[T any](s *Store, look func(*tx) (T, error)) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := look(s.begin())
	return found, s.explain(err)
}

// write commits change and wakes the peers whose mail it touched. The disk is flushed after the write lock
// is released, so that recipients wake and other senders go on meanwhile.
func (s *Store) write(change func(*tx) error) error {
	t, err := s.commit(change)
	if err != nil {
		return s.explain(err)
	}
	s.root.SignalChange()
	for transport := range t.outgoing {
		s.links.wake(transport)
	}
	if !t.durable {
		return nil
	}
	if err := s.db.Sync(); err != nil {
		return fmt.Errorf("stored, but the disk did not confirm it; look at the history before you repeat it: %w", err)
	}
	return nil
}

// written is write for a change that has a result.
func written[T any](s *Store, change func(*tx) (T, error)) (result T, err error) {
	err = s.write(func(t *tx) error {
		result, err = change(t)
		return err
	})
	if err != nil {
		return *new(T), err
	}
	return result, nil
}

func (s *Store) commit(change func(*tx) error) (*tx, error) {
	// This lock queues writers in the kernel, where SQLite would poll, and keeps marks in the order of commits.
	held, err := lock.TakeTurn(filepath.Join(string(s.root), "write.lock"))
	if err != nil {
		return nil, err
	}
	defer held.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.begin()
	if err := s.db.Transact(func() error { return change(t) }); err != nil {
		return nil, err
	}
	for peer := range t.touched {
		// The mail is stored, so the send has succeeded. The recipient's upkeep tries this again.
		s.LogFault("updating a peer's mark and mirror", t.updateMark(peer))
	}
	return t, nil
}

// limitTo is a LIMIT clause whose count is the argument with this number. With a bare placeholder,
// SQLite would prepare the statement again each time that it runs.
func limitTo(argument int) string { return " LIMIT ?" + strconv.Itoa(argument) + " + 0" }

func rows[T any](t *tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return sqlite.All(context.Background(), t, fields, query, args...)
}

// column returns the one column of a query.
func column[T any](t *tx, query string, args ...any) ([]T, error) {
	return rows(t, func(value *T) []any { return fields(value) }, query, args...)
}

// value returns the one value of a query, or fails with sql.ErrNoRows.
func value[T any](t *tx, query string, args ...any) (found T, err error) {
	err = t.Scan(fields(&found), query, args...)
	return found, err
}

func fields(destinations ...any) []any { return destinations }

// first returns the first row that a query found, or fails with sql.ErrNoRows.
func first[T any](found []T, err error) (T, error) {
	if err != nil {
		return *new(T), err
	}
	if len(found) == 0 {
		return *new(T), sql.ErrNoRows
	}
	return found[0], nil
}
