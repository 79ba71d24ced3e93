package intercom

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	driver "modernc.org/sqlite"
	code "modernc.org/sqlite/lib"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// Refusal is a request that cannot be met as it stands. Nothing was stored.
type Refusal struct{ reason string }

func (r *Refusal) Error() string { return r.reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// InUseError means that a live session has the id.
type InUseError struct {
	ID   string
	PID  int
	Seat presence.Seat
}

func (e *InUseError) Error() string {
	return fmt.Sprintf("the id %q belongs to a live session (process %d); this one takes over when that one ends, or give it its own AGENT_INTERCOM_SESSION_ID", e.ID, e.PID)
}

// explain adds the remedy to a fault of the state folder.
func (s *Store) explain(err error) error {
	var cause int
	if fault, ok := errors.AsType[*driver.Error](err); ok {
		cause = fault.Code() & 0xff // The upper bits only refine it.
	}
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS), cause == code.SQLITE_READONLY, cause == code.SQLITE_CANTOPEN:
		return fmt.Errorf("the state folder is not writable (%w). In a sandboxed Grok, add `read_write = [%q]` to a profile in %s/sandbox.toml "+
			"and start with that profile; otherwise mend the folder's permissions or set AGENT_INTERCOM_HOME", err, s.root, host.GrokHome())
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), cause == code.SQLITE_FULL, cause == code.SQLITE_IOERR:
		return fmt.Errorf("the disk of %s is full or failing (%w); nothing was stored, so free some space and try again", s.root, err)
	case cause == code.SQLITE_CORRUPT, cause == code.SQLITE_NOTADB:
		return fmt.Errorf("the database in %s is damaged (%w); end the sessions and move %s* aside to start afresh, or save its mail with sqlite3's .recover", s.root, err, databaseName)
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("the state folder %s cannot be made (%w); set AGENT_INTERCOM_HOME to a folder", s.root, err)
	}
	return err
}
