package lock

import (
	"errors"
	"os"
	"syscall"
)

// TryFile locks an open file, or fails with ErrHeld. It is for a caller that reads and writes the locked file itself.
// The lock lasts until Release, or until every copy of the descriptor is closed.
// A child process that is given the file shares the lock, so it can hold one from before it starts.
func TryFile(file *os.File, mode Mode) error { return flockFile(file, int(mode)|syscall.LOCK_NB) }

// Release unlocks and closes files. Closing alone would leave a lock held while a child that is being started has a copy.
func Release(files ...*os.File) {
	for _, file := range files {
		_ = flockFile(file, syscall.LOCK_UN) // If this fails, closing frees the lock a moment later.
		_ = file.Close()
	}
}

func flockFile(file *os.File, how int) error {
	err := syscall.Flock(int(file.Fd()), how)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrHeld
	}
	if err != nil {
		return &os.PathError{Op: "flock", Path: file.Name(), Err: err}
	}
	return nil
}
