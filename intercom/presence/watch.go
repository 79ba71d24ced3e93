package presence

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// Backstop is the longest time between two looks. A killed process writes no file, and some file systems report no change.
	Backstop = time.Second
	// pollEvery replaces events where the system has no watch left to give.
	pollEvery = 50 * time.Millisecond
)

// Watcher waits for changes in folders. The zero value is ready, and takes one of the user's few
// inotify instances only once it is used.
type Watcher struct {
	mu      sync.Mutex
	events  *fsnotify.Watcher
	changed chan struct{}
}

// Until calls look now, and again whenever one of the folders that it names may have changed or the
// time that it gives has passed, until it is done, fails or ctx ends.
func (w *Watcher) Until(ctx context.Context, look func(*Next) (done bool, err error)) error {
	for ctx.Err() == nil {
		next := Next{watcher: w, changed: w.signal(), wait: Backstop}
		if done, err := look(&next); done || err != nil {
			return err
		}
		select {
		case <-next.changed:
		case <-time.After(next.wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Next decides when Until looks again.
type Next struct {
	watcher *Watcher
	changed <-chan struct{}
	wait    time.Duration
}

// On asks for a look after any change in dir. Call it before reading there, or a change could slip between.
func (n *Next) On(dir string) {
	if n.watcher.add(dir) != nil {
		n.After(pollEvery)
	}
}

// After asks for a look within wait, unless that is zero.
func (n *Next) After(wait time.Duration) {
	if wait > 0 {
		n.wait = min(n.wait, wait)
	}
}

func (w *Watcher) signal() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.changed
}

func (w *Watcher) add(dir string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events == nil {
		events, err := fsnotify.NewWatcher()
		if err != nil {
			return err
		}
		w.events = events
		go w.forward(events)
	}
	if w.events.Add(dir) == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return w.events.Add(dir)
}

// forward treats errors as events: an overflow also means "look again".
func (w *Watcher) forward(events *fsnotify.Watcher) {
	for open := true; open; {
		select {
		case _, open = <-events.Events:
		case _, open = <-events.Errors:
		}
		w.mu.Lock()
		close(w.changed)
		w.changed = make(chan struct{})
		w.mu.Unlock()
	}
}

// Close gives the watch back. That takes milliseconds, so it goes on in the background.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events != nil {
		go w.events.Close()
		w.events = nil
	}
}
