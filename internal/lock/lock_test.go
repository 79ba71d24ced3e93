package lock

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func must(t *testing.T, lock io.Closer, err error) io.Closer {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return lock
}

func TestModes(t *testing.T) {
	for _, first := range []Mode{Exclusive, Shared} {
		path := filepath.Join(t.TempDir(), "new folder", "lock")
		if Held(path) || InUse(path) {
			t.Error("a missing file counts as held")
		}
		holder, err := Try(path, first)
		holder = must(t, holder, err)
		if Held(path) != (first == Exclusive) || !InUse(path) {
			t.Errorf("mode %d: Held is %v and InUse is %v", first, Held(path), InUse(path))
		}
		if _, err := Try(path, Exclusive); !errors.Is(err, ErrHeld) {
			t.Errorf("mode %d admits an exclusive holder: %v", first, err)
		}
		if holder.Close(); InUse(path) {
			t.Errorf("mode %d is in use after Close", first)
		}
	}
}

func TestAnAbandonedWaitLeavesTheLockFree(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	holder, err := Own(path)
	holder = must(t, holder, err)
	if _, err := Own(path); !errors.Is(err, ErrHeld) {
		t.Errorf("a second owner: %v", err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(io.EOF)
	if _, err := Wait(ctx, path, Exclusive); !errors.Is(err, io.EOF) {
		t.Errorf("the wait ended with %v, not with its context's cause", err)
	}
	go holder.Close()
	next, err := Wait(t.Context(), path, Exclusive)
	must(t, next, err).Close()
}

func TestAChildKeepsTheLockUntilItDies(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "lock"))
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command("sleep", "60")
	child.ExtraFiles = []*os.File{file}
	if err := errors.Join(TryFile(file, Exclusive), child.Start(), file.Close()); err != nil {
		t.Fatal(err)
	}
	if !Held(file.Name()) {
		t.Error("the child does not hold the lock")
	}
	_ = child.Process.Kill()
	if _ = child.Wait(); Held(file.Name()) {
		t.Error("the lock outlived the child")
	}
}
