// Package grove keeps a map of each project, verdicts on its gaps, notes and work items for all agents, in one
// SQLite file that many processes use at once. It only reads projects, and calls no network and no model.
package grove

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agent-intercom/internal/sqlite"
	"agent-intercom/internal/version"
)

// Store is an open data directory. It is safe for concurrent use.
type Store struct {
	db         *sql.DB
	home       string
	homeSource string
	process    processLock
}

// Open opens the data directory home, or else GROVE_HOME, or else ~/.grove, and creates it if need be.
func Open(ctx context.Context, home string) (*Store, error) {
	s := &Store{homeSource: "default"}
	variable := os.Getenv("GROVE_HOME")
	if home != "" {
		s.homeSource = "--home"
	} else if variable != "" {
		s.homeSource = "GROVE_HOME"
	}
	var err error
	if s.home, err = absolute(cmp.Or(home, variable, "~/.grove")); err != nil {
		return nil, err
	}
	// Large pages store a scan a quarter faster. The limit takes back the log that a scan has grown.
	if s.db, err = sqlite.Open(ctx, s.path(), sqlite.Schema{Version: currentFormat, Upgrade: s.upgrade}, "page_size(16384)", "synchronous(FULL)", "journal_size_limit(4194304)"); err != nil {
		return nil, failWith(ChooseHome, IO, "%v", err)
	}
	return s, nil
}

// Close releases the database.
func (s *Store) Close() error { return errors.Join(s.process.release(), s.db.Close()) }

func (s *Store) path() string { return filepath.Join(s.home, "grove.db") }

// Status says which Grove this is.
type Status struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	DataDir      string `json:"data_dir"`
	DBPath       string `json:"db_path"`
	HomeSource   string `json:"home_source"`
	ProjectCount int    `json:"project_count"`
}

// Status describes the store.
func (s *Store) Status(ctx context.Context) (Status, error) {
	count, err := one[int](ctx, s.db, "SELECT count(*) FROM projects")
	return Status{"grove", version.Number, s.home, s.path(), s.homeSource, count}, err
}

// absolute also expands ~, since no shell has seen a path that comes from a tool call or a host's config.
func absolute(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fail(IO, "cannot expand %.200q: %v; give an absolute path", path, err)
		}
		path = home + path[1:]
	}
	return filepath.Abs(path)
}

// resolved is path without symbolic links, or as it is if it does not exist.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func now() string { return timestamp(time.Now()) }

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
