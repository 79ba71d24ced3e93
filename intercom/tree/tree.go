// Package tree lets many sessions share one working tree. It knows which session changed a file,
// which has claimed it, and what each is doing. All of that is in small files, because a hook asks
// before every tool call and cannot afford the database.
package tree

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"agent-intercom/intercom/presence"
)

// State is what a state folder knows about working trees.
type State struct {
	root presence.Root
	now  func() time.Time
}

// Open reads and creates nothing.
func Open(root presence.Root) State { return State{root: root, now: time.Now} }

func (s State) path(names ...string) string {
	return filepath.Join(string(s.root), "tree", filepath.Join(names...))
}

// Prune deletes what can no longer stop an edit. It does the work at most once in each Recent,
// however many processes call it.
func (s State) Prune() error {
	if _, err := os.Stat(s.path()); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	due := false
	err := presence.Record[int64](s.path("pruned.json")).Update(func(last *int64) {
		due = s.now().Sub(time.Unix(*last, 0)).Abs() >= Recent
		if due {
			*last = s.now().Unix()
		}
	})
	if err != nil || !due {
		return err
	}
	return errors.Join(s.pruneFiles(), s.pruneClaims(), s.pruneRecorders())
}
