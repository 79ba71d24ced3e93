package presence

import (
	"context"
	"io"

	"agent-intercom/internal/lock"
)

// SharedLock is the path of a flock that many hold at once.
type SharedLock string

// Seen is held by every session that sees this remote peer on its broker.
func (b Box) Seen() SharedLock { return SharedLock(b.file("seen.lock")) }

// Pace is the time, in Unix nanoseconds, at which this remote peer will have caught up with our sessions' mail.
func (b Box) Pace() Record[int64] { return Record[int64](b.file("pace.json")) }

// Share joins the holders until it is closed.
func (l SharedLock) Share() (io.Closer, error) {
	return lock.Wait(context.Background(), string(l), lock.Shared)
}

// Held reports whether a live process has a share. Two calls at the same instant may take each other for one.
func (l SharedLock) Held() bool { return lock.InUse(string(l)) }
