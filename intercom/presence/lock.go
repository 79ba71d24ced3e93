package presence

import (
	"io"

	"agent-intercom/internal/lock"
)

// ErrHeld means that a live process has the lock.
var ErrHeld = lock.ErrHeld

// Lock is the path of a flock. Holding it means being alive, since it goes with its process.
type Lock string

// Take takes the lock until it is closed, or fails with ErrHeld.
func (l Lock) Take() (io.Closer, error) { return lock.Own(string(l)) }

// Held reports whether a live process has the lock.
func (l Lock) Held() bool { return lock.Held(string(l)) }
