package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"os"
)

// Conn is one connection that keeps its statements prepared. It is not safe for concurrent use.
// Its queries cannot be cancelled, which saves the driver a goroutine for each.
type Conn struct {
	db         *sql.DB
	conn       *sql.Conn
	path       string
	statements map[string]*sql.Stmt
	// failed stops a transaction at its first error, after which SQLite may have left it.
	failed      error
	transacting bool
}

// Connect opens the database as Open does. A commit is on disk only after Sync.
func Connect(ctx context.Context, path string, steps []Step) (*Conn, error) {
	db, err := Open(ctx, path, steps, "synchronous(NORMAL)", "journal_size_limit(8388608)")
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Conn{db: db, conn: conn, path: path, statements: map[string]*sql.Stmt{}}, nil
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
	if err := change(); err != nil {
		return err
	}
	err := c.Exec("COMMIT")
	committed = err == nil
	return err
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
