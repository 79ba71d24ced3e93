package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
)

// ErrReplaced means that the database's file was moved or deleted, so that nobody else would see a change.
var ErrReplaced = errors.New("the database was moved or deleted while it was open; try again")

// Conn is one connection that keeps its statements prepared. It is not safe for concurrent use.
// Its queries cannot be cancelled, which saves the driver a goroutine for each.
type Conn struct {
	db         *sql.DB
	conn       *sql.Conn
	path       string
	file       os.FileInfo
	version    int
	statements map[string]*sql.Stmt
	// failed stops a transaction at its first error, after which SQLite may have left it.
	failed      error
	transacting bool
}

// Connect opens the database as Open does. A commit is on disk only after Sync.
func Connect(ctx context.Context, path string, schema Schema) (*Conn, error) {
	db, err := Open(ctx, path, schema, "synchronous(NORMAL)", "journal_size_limit(8388608)")
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Conn{db: db, conn: conn, path: path, file: file, version: schema.Version, statements: map[string]*sql.Stmt{}}, nil
}

func (c *Conn) prepare(query string) (statement *sql.Stmt, err error) {
	if c.failed != nil {
		return nil, c.failed
	}
	if statement = c.statements[query]; statement == nil {
		if statement, err = c.conn.PrepareContext(context.Background(), query); err == nil {
			c.statements[query] = statement
		}
	}
	return statement, c.note(err)
}

func (c *Conn) note(err error) error {
	if c.transacting && err != nil && !errors.Is(err, sql.ErrNoRows) {
		c.failed = err
	}
	return err
}

// QueryContext makes Conn a Querier.
func (c *Conn) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Query(args...)
}

// Scan reads the first row of a query, or fails with sql.ErrNoRows.
func (c *Conn) Scan(fields []any, query string, args ...any) error {
	statement, err := c.prepare(query)
	if err != nil {
		return err
	}
	return c.note(statement.QueryRow(args...).Scan(fields...))
}

// Exec runs a statement that returns no rows.
func (c *Conn) Exec(query string, args ...any) error {
	statement, err := c.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return c.note(err)
}

// Transact runs change in one write transaction, which it commits unless change fails.
// Once a statement has failed, the rest do nothing and return its error.
func (c *Conn) Transact(change func() error) error {
	if c.Replaced() {
		return ErrReplaced
	}
	if err := c.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	committed := false
	c.transacting = true
	defer func() {
		c.transacting, c.failed = false, nil
		if !committed {
			_ = c.Exec("ROLLBACK") // After some errors SQLite has done so already.
		}
	}()
	var version int
	if err := c.Scan([]any{&version}, "PRAGMA user_version"); err != nil {
		return err
	}
	if version != c.version { // An update has migrated it under this process.
		return fmt.Errorf("%s: %w", c.path, ErrNewer)
	}
	if err := change(); err != nil {
		return err
	}
	err := c.Exec("COMMIT")
	committed = err == nil
	return err
}

// Replaced reports whether the database's path has stopped leading to the open file. It may be called concurrently.
func (c *Conn) Replaced() bool {
	file, err := os.Stat(c.path)
	return errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(file, c.file)
}

// Sync puts every commit so far on disk: each is still in the log, or a checkpoint has synced it.
// It needs no lock, so writers flush side by side, and may be called concurrently.
func (c *Conn) Sync() error {
	log, err := os.Open(c.path + "-wal") // SQLite keeps no lock on this file that closing could drop.
	if err != nil {
		return err
	}
	defer log.Close()
	return flush(log)
}

// Close closes the database.
func (c *Conn) Close() error {
	for _, statement := range c.statements {
		_ = statement.Close()
	}
	return errors.Join(c.conn.Close(), c.db.Close())
}
