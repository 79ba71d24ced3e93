// Package lock takes flocks. The kernel frees one when its process dies, so holding one also shows that a process is alive.
package lock

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// ErrHeld means that a live process has the lock.
var ErrHeld = errors.New("another process holds the lock")

// Mode says whether a holder admits others.
type Mode int

// An exclusive lock has one holder. A shared lock has any number, and keeps out an exclusive one.
const (
	Exclusive Mode = syscall.LOCK_EX
	Shared    Mode = syscall.LOCK_SH
)

// Try takes the lock at path until the result is closed, or fails with ErrHeld.
// It makes the file and its folder if need be.
func Try(path string, mode Mode) (io.Closer, error) {
	lock := flock.New(path)
	try := lock.TryLock
	if mode == Shared {
		try = lock.TryRLock
	}
	taken, err := try()
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		taken, err = try()
	}
	if err != nil {
		return nil, err
	}
	if !taken {
		return nil, ErrHeld
	}
	return lock, nil
}

// Wait is Try that waits for its turn until ctx ends. It queues in the kernel, so it gets the lock as soon as that is free.
func Wait(ctx context.Context, path string, mode Mode) (io.Closer, error) {
	if lock, err := Try(path, mode); !errors.Is(err, ErrHeld) {
		return lock, err
	}
	lock := flock.New(path)
	take := lock.Lock
	if mode == Shared {
		take = lock.RLock
	}
	result := make(chan error)
	go func() {
		select {
		case result <- take():
		case <-ctx.Done():
			_ = lock.Close() // The system call cannot be interrupted, so the lock came after the caller had left.
		}
	}()
	select {
	case err := <-result:
		if err != nil {
			return nil, err
		}
		return lock, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Own takes an exclusive lock that others look at with Held. It fails with ErrHeld only if the lock has an owner,
// whereas Try would also fail while somebody is looking.
func Own(path string) (io.Closer, error) {
	for {
		lock, err := Try(path, Exclusive)
		if !errors.Is(err, ErrHeld) || Held(path) {
			return lock, err
		}
		time.Sleep(time.Millisecond)
	}
}

// Held reports whether a live process has the exclusive lock at path. It creates nothing.
func Held(path string) bool { return refused(path, Shared) }

// InUse reports whether a live process has the lock at path in either mode.
// Two calls at the same instant may take each other for a holder.
func InUse(path string) bool { return refused(path, Exclusive) }

func refused(path string, mode Mode) bool {
	// Without O_NONBLOCK, a pipe in the file's place would hold up the caller.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer Release(file)
	return errors.Is(TryFile(file, mode), ErrHeld)
}
