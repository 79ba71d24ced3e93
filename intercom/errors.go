package intercom

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	driver "modernc.org/sqlite"
	code "modernc.org/sqlite/lib"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/sqlite"
)

// Refusal is a request that cannot be met as it stands. Nothing was stored.
type Refusal struct {
	// Reason includes the remedy, if that is the same through every interface.
	Reason string
	// Remedy is set if it depends on the interface, which must then word it.
	Remedy Remedy
	// Subject is the id or path that the Remedy is about, if it has one.
	Subject string
}

func (r *Refusal) Error() string { return r.Reason }

// Remedy is what the caller should do about a Refusal.
type Remedy int

// The remedies.
const (
	NameRecipient   Remedy = iota + 1 // say who the message is for
	NameMessage                       // give the id of the message
	ChooseSender                      // give an id, or the other party
	ChooseMessage                     // give an id, or say oldest or latest
	FindMessage                       // look the id up
	ReadFirst                         // read the unread mail
	AddToThread                       // reply without closing anything
	EndByReply                        // end the task with a reply that has a status
	OmitSender                        // do not name the other party
	OmitWhich                         // do not say oldest or latest
	OmitTeam                          // do not name a team
	NameTeam                          // name one of the teams
	JoinExisting                      // join the team without creating it
	ChooseOtherName                   // use another shell address
	UseShellID                        // open the shell address by its id, the Subject
	FindAddress                       // look up the session's present address
	MakeWritable                      // allow writes to the state folder, the Subject
)

func refuse(format string, args ...any) error { return &Refusal{Reason: fmt.Sprintf(format, args...)} }

// refuse returns a Refusal with this remedy.
func (r Remedy) refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...), Remedy: r}
}

// Explain is the text of err, followed by its remedy in the words that an interface has for it.
func Explain(err error, word func(*Refusal) string) string {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		if remedy := word(refusal); remedy != "" {
			return err.Error() + "; " + remedy
		}
	}
	return err.Error()
}

// InUseError means that a live session has the id.
type InUseError struct {
	ID   string
	PID  int
	Seat presence.Seat
}

func (e *InUseError) Error() string {
	return fmt.Sprintf("the id %q belongs to a live session (process %d); this one takes over when that one ends, or give it its own AGENT_INTERCOM_SESSION_ID", e.ID, e.PID)
}

// explain says what a fault of the state folder means.
func (s *Store) explain(err error) error {
	var cause int
	if fault, ok := errors.AsType[*driver.Error](err); ok {
		cause = fault.Code() & 0xff // The upper bits only refine it.
	}
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS), cause == code.SQLITE_READONLY, cause == code.SQLITE_CANTOPEN:
		return &Refusal{Reason: fmt.Sprintf("the state folder is not writable (%v)", err), Remedy: MakeWritable, Subject: string(s.root)}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), cause == code.SQLITE_FULL, cause == code.SQLITE_IOERR:
		return fmt.Errorf("the disk of %s is full or failing (%w); nothing was stored, so free some space and try again", s.root, err)
	case cause == code.SQLITE_CORRUPT, cause == code.SQLITE_NOTADB:
		return fmt.Errorf("the database in %s is damaged (%w); end the sessions and move %s* aside to start afresh, or save its mail with sqlite3's .recover", s.root, err, databaseName)
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("the state folder %s cannot be made (%w); set AGENT_INTERCOM_HOME to a folder", s.root, err)
	case errors.Is(err, sqlite.ErrNetworkDisk):
		return fmt.Errorf("%w; in your shell's profile, export AGENT_INTERCOM_HOME as a lasting folder of yours on a local disk, "+
			"and restart your sessions. If %s has mail to keep, first move it to that path", err, s.root)
	}
	return err
}
