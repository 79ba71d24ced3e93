// Package sqlite opens private databases that many processes share, and keeps their schema current.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // registers the driver

	"agent-intercom/internal/lock"
)

// ErrNewer means that a later release wrote the database.
var ErrNewer = errors.New("it was written by a newer version; update this program and restart it")

// Schema is the format of a database.
type Schema struct {
	Version int
	// Upgrade takes a database of an earlier version straight to this one. A new database has version 0.
	Upgrade func(ctx context.Context, tx *sql.Tx, from int) error
}

// Step is one part of an upgrade.
type Step func(context.Context, *sql.Tx) error

// SQL is a step that runs the given statements.
func SQL(statements string) Step {
	return func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statements)
		return err
	}
}

// Open opens the database at path, creating it and its folder for the owner alone, and upgrades it
// if it is older than the schema. Each pragma has the form "name(value)".
// Transactions take the write lock at once unless they are read-only.
func Open(ctx context.Context, path string, schema Schema, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := create(path); err != nil {
		return nil, err
	}
	// On macOS a plain sync leaves the data in the drive's cache. Elsewhere the last two do nothing.
	always := []string{"busy_timeout(10000)", "foreign_keys(1)", "fullfsync(1)", "checkpoint_fullfsync(1)"}
	options := url.Values{"_txlock": {"immediate"}, "_pragma": append(always, pragmas...)}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db, path, schema); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// create makes the file itself, because SQLite would make it readable by all. It never opens an
// existing one: closing that descriptor would drop this process's locks on the database.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := checkLocal(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func migrate(ctx context.Context, db *sql.DB, path string, schema Schema) error {
	if version, err := storedVersion(ctx, db, schema); err != nil || version == schema.Version {
		return err
	}
	// The switch to WAL ignores the busy timeout, so first openers take turns.
	turn, err := lock.Wait(ctx, path+".setup.lock", lock.Exclusive)
	if err != nil {
		return err
	}
	defer turn.Close()
	version, err := storedVersion(ctx, db, schema)
	if err != nil || version == schema.Version {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return Transact(ctx, db, func(tx *sql.Tx) error {
		if err := schema.Upgrade(ctx, tx, version); err != nil {
			return err
		}
		return SQL(fmt.Sprintf("PRAGMA user_version = %d", schema.Version))(ctx, tx)
	})
}

// storedVersion fails with ErrNewer if the database is newer than the schema.
func storedVersion(ctx context.Context, db *sql.DB, schema Schema) (version int, err error) {
	err = db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version)
	if version > schema.Version {
		return 0, ErrNewer
	}
	return version, err
}

// Transact runs change in one transaction, which it commits unless change fails.
func Transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Querier is a database, a connection or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// All returns every row of a query. fields gives the destinations of one row's columns.
func All[T any](ctx context.Context, db Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
