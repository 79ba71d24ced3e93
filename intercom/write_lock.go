package intercom

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"agent-intercom/internal/lock"
)

// lockPatience is how long a writer waits for its turn.
const lockPatience = 10 * time.Second

// lockForWriting queues writers in the kernel, where SQLite would poll, and keeps marks in the order of commits.
func (s *Store) lockForWriting() (io.Closer, error) {
	path := filepath.Join(string(s.root), "write.lock")
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	held, err := lock.Wait(ctx, path, lock.Exclusive)
	if !errors.Is(err, context.DeadlineExceeded) {
		return held, err
	}
	if pid := lock.Holder(path); pid != 0 {
		return nil, refuse("process %d holds %s, and may be suspended; resume it (kill -CONT %[1]d) or end it, and try again", pid, path)
	}
	return nil, refuse("a suspended process holds %s; find it with lsof, resume or end it, and try again", path)
}
