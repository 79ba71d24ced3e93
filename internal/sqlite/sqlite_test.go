package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"agent-intercom/internal/sqlite"
)

var steps = []string{"CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('first')", "INSERT INTO notes VALUES ('second')"}

// notes opens a database whose version is the number of steps that have run on it.
func notes(t *testing.T, path string, steps []string) ([]string, error) {
	t.Helper()
	db, err := sqlite.Open(t.Context(), path, sqlite.Schema{Version: len(steps), Upgrade: func(ctx context.Context, tx *sql.Tx, from int) error {
		return sqlite.SQL(strings.Join(steps[from:], ";"))(ctx, tx)
	}})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return sqlite.All(t.Context(), db, func(text *string) []any { return []any{text} }, "SELECT text FROM notes")
}

func TestRacingOpenersRunEachStepOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "é ?#%", "a.db")
	var openers sync.WaitGroup
	for range 8 {
		openers.Go(func() {
			if got, err := notes(t, path, steps); err != nil || !slices.Equal(got, []string{"first", "second"}) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	openers.Wait()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
		t.Errorf("want a private database at the exact path, got %v, %v", info, err)
	}
}

func TestUpgradeKeepsRowsAndDowngradeIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	if _, err := notes(t, path, steps[:1]); err != nil {
		t.Fatal(err)
	}
	if _, err := notes(t, path, append(slices.Clone(steps), "not sql")); err == nil {
		t.Fatal("a broken step succeeded")
	}
	if got, err := notes(t, path, steps); err != nil || !slices.Equal(got, []string{"first", "second"}) {
		t.Fatalf("got %q, %v", got, err)
	}
	if _, err := notes(t, path, steps[:1]); !errors.Is(err, sqlite.ErrNewer) {
		t.Fatalf("got %v, want ErrNewer", err)
	}
}
