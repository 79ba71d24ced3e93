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

	"agent-intercom/internal/lock"
)

// A job's locks are open files, which can be handed to a child process. So a job holds them from before
// its process starts, and no gap opens between the caller's hold and its own.

const lockRetry = 20 * time.Millisecond

func tryLock(path string, mode lock.Mode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock.TryFile(file, mode); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func awaitLock(ctx context.Context, path string, mode lock.Mode) (*os.File, error) {
	for {
		if file, err := tryLock(path, mode); !errors.Is(err, lock.ErrHeld) {
			return file, err
		}
		if err := sleep(ctx, lockRetry); err != nil {
			return nil, err
		}
	}
}

// lockTree makes the holder the one writer under root. Its shared locks on the folders above
// keep out a job whose tree contains this one.
func (s *Store) lockTree(root string) ([]*os.File, error) {
	var files []*os.File
	for dir, how := root, lock.Exclusive; dir != filepath.Dir(dir); dir, how = filepath.Dir(dir), lock.Shared {
		file, err := s.lockFolder(dir, how)
		if err != nil {
			lock.Release(files...)
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// lockFolder goes by the inode, which is the same under any spelling of the path.
func (s *Store) lockFolder(dir string, how lock.Mode) (*os.File, error) {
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
