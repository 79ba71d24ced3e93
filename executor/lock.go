package executor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"agent-intercom/intercom/presence"
)

// A lock is an open file with a flock on it. Unlike an presence.Lock, it can be handed to a child
// process, so a job holds its locks from before it starts and no gap opens between the two.

const (
	shared    = syscall.LOCK_SH
	exclusive = syscall.LOCK_EX
	lockRetry = 20 * time.Millisecond
)

func tryLock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, presence.ErrHeld
		}
		return nil, &os.PathError{Op: "flock", Path: path, Err: err}
	}
	return file, nil
}

func lock(ctx context.Context, path string, how int) (*os.File, error) {
	for {
		if file, err := tryLock(path, how); !errors.Is(err, presence.ErrHeld) {
			return file, err
		}
		if err := sleep(ctx, lockRetry); err != nil {
			return nil, err
		}
	}
}

// unlock lets go at once. Closing would not, while a child that is being started has a copy of the file.
func unlock(files ...*os.File) {
	for _, file := range files {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // Closing is the fallback.
		file.Close()
	}
}

// lockTree makes the holder the one writer under root. Its shared locks on the folders above
// keep out a job whose tree contains this one.
func (s *Store) lockTree(root string) ([]*os.File, error) {
	var files []*os.File
	for dir, how := root, exclusive; dir != filepath.Dir(dir); dir, how = filepath.Dir(dir), shared {
		file, err := s.lockFolder(dir, how)
		if err != nil {
			unlock(files...)
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// lockFolder goes by the inode, which is the same under any spelling of the path.
func (s *Store) lockFolder(dir string, how int) (*os.File, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(dir, &stat); err != nil {
		return nil, &os.PathError{Op: "stat", Path: dir, Err: err}
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%d:%d", stat.Dev, stat.Ino))
	return tryLock(filepath.Join(s.locks, fmt.Sprintf("tree-%x", key[:8])), how)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// closeAll gives up this process's share in locks, and leaves a child's.
func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
