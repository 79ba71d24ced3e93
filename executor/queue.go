package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agent-intercom/internal/lock"
)

// takeSlot waits for one of the places for running jobs, first come first served. It calls queued if there is a wait.
func (s *Store) takeSlot(ctx context.Context, id string, queued func()) (*os.File, error) {
	name := fmt.Sprintf("%020d-%s", time.Now().UnixNano(), id)
	path := filepath.Join(s.locks, queueDir, name)
	ticket, err := awaitLock(ctx, path, lock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer lock.Release(ticket)
	defer os.Remove(path)
	for waited := false; ; waited = true {
		if s.firstInQueue(name) {
			for n := range maxRunning() {
				if slot, err := tryLock(filepath.Join(s.locks, fmt.Sprint("slot-", n)), lock.Exclusive); !errors.Is(err, lock.ErrHeld) {
					return slot, err
				}
			}
		}
		if !waited {
			queued()
		}
		if err := sleep(ctx, 5*lockRetry); err != nil {
			return nil, err
		}
	}
}

func (s *Store) firstInQueue(name string) bool {
	tickets, _ := os.ReadDir(filepath.Join(s.locks, queueDir)) // If the queue cannot be read, jobs lose their order, but the slots still limit them.
	for _, ticket := range tickets {
		if ticket.Name() >= name {
			break
		}
		path := filepath.Join(s.locks, queueDir, ticket.Name())
		if lock.Held(path) {
			return false
		}
		os.Remove(path) // Its job was killed.
	}
	return true
}
