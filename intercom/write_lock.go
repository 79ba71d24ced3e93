package intercom

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agent-intercom/internal/lock"
)

// lockPatience is how long a writer waits for its turn.
var lockPatience = 10 * time.Second

// lockForWriting queues writers in the kernel, where SQLite would poll, and keeps marks in the order of commits.
// The holder's pid is in the file, so that a writer who gives up can name it.
func (s *Store) lockForWriting() (unlock func(), err error) {
	path := filepath.Join(string(s.root), "write.lock")
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	held, err := lock.Wait(ctx, path, lock.Exclusive)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, stuckWriter(path)
	}
	if err != nil {
		return nil, err
	}
	// The pid only improves an error message, so a failure to write it stops nothing.
	if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_, _ = fmt.Fprintf(file, "%-10d", os.Getpid())
		_ = file.Close()
	}
	return func() { _ = held.Close() }, nil
}

func stuckWriter(path string) error {
	text, _ := os.ReadFile(path)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return refuse("a suspended process holds %s; resume or end it, and try again", path)
	}
	return refuse("process %d has held %s for %v, and may be suspended; resume it (kill -CONT %[1]d) or end it, and try again", pid, path, lockPatience)
}
