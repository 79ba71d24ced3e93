package presence

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// ErrHeld means that a live process has the lock.
var ErrHeld = errors.New("another process holds the lock")

// Lock is the path of a flock. Holding it means being alive, since it goes with its process.
type Lock string

// Take takes the lock until it is closed, or fails with ErrHeld.
func (l Lock) Take() (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(string(l))
	for {
		if taken, err := lock.TryLock(); taken || err != nil {
			return lock, err
		}
		if l.Held() {
			return nil, ErrHeld
		}
		time.Sleep(time.Millisecond) // What stood in the way was somebody's call of Held.
	}
}

// Held reports whether a live process has the lock.
func (l Lock) Held() bool {
	probe := flock.New(string(l), flock.SetFlag(os.O_RDONLY|syscall.O_NONBLOCK))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}
