// Package presence is the part of the state folder that can be used without the database: each
// peer's mirror and marks, each host session's seat, and the locks that say who is alive.
package presence

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Root is a state folder.
type Root string

// Box returns the folder of the peer that was given this name by FolderName.
func (r Root) Box(name string) Box { return Box(filepath.Join(string(r), "peers", name)) }

// Seat returns the folder of the host session with this key.
func (r Root) Seat(key string) Seat { return Seat(filepath.Join(string(r), "seats", FolderName(key))) }

// Seats lists every seat, in use or not.
func (r Root) Seats() (seats []Seat) {
	dir := filepath.Join(string(r), "seats")
	entries, _ := os.ReadDir(dir) // It comes with the first seat.
	for _, entry := range entries {
		seats = append(seats, Seat(filepath.Join(dir, entry.Name())))
	}
	return seats
}

// Changes is a folder that has an event whenever mail or presence changes, for those who watch everything.
// The database cannot be watched itself: on macOS that opens it, and closing drops SQLite's locks.
func (r Root) Changes() string { return filepath.Join(string(r), "changes") }

// SignalChange causes an event in Changes. Watchers also look once a second, so a failure only delays them.
func (r Root) SignalChange() {
	if bell, err := open(filepath.Join(r.Changes(), "bell"), os.O_CREATE|os.O_WRONLY); err == nil {
		_, _ = bell.WriteString("\n")
		_ = bell.Close()
	}
}

// FolderName turns any key into a file name that is its own, also where letter case is ignored.
func FolderName(key string) string {
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(key))
	if safe == key && len(key) <= 64 {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%.48s.%x", safe, sum[:6])
}
