package executor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"agent-intercom/executor/evidence"
)

// Remedy is what a caller can do about a refusal. Each interface has its own words for it.
type Remedy int

// The remedies.
const (
	NoRemedy           Remedy = iota
	ListJobs                  // look up the job's id
	LookAtJob                 // see what the job is doing now
	WaitOrCancel              // wait for the job, or cancel it
	WaitOrCorrect             // wait for the job, or send it a message
	WaitOrIsolate             // wait for the job that writes there, or start an isolated one
	NameJob                   // say which job is meant
	StartOrNameJob            // start a task, or say which job is meant
	NameJobOrSession          // give the job or the session, not both
	OmitSession               // let the job have a new session
	OmitSessionOrCopy         // let the job have a new session, or let it work in the project
	UseSessionsFolder         // give the session's folder, or let the job have a new session
	UseEarlierSession         // give the session id of an earlier result
	RefreshCopy               // have the worker merge the project's present state, and apply again
	ResolveMarkers            // have the worker resolve the conflict markers
	RefreshOrSkipCheck        // have the worker mend the merged result, or apply without verifying
	UndoChain                 // undo the follow-ups too
)

// Argument is a term of a request. Each interface has its own name for it.
type Argument int

// The arguments that a refusal may be about.
const (
	NoArgument Argument = iota
	MaxTurnsArgument
	TimeoutArgument
	VerifyTimeoutArgument
	FixAttemptsArgument
	VerifyArgument
	SessionArgument
)

// Refusal is why a call did nothing.
type Refusal struct {
	// Argument, if set, is the subject of Cause's text.
	Argument Argument
	Cause    error
	Remedy   Remedy
	// Job is the name of the job that the remedy is about, if any.
	Job string
}

func (r *Refusal) Error() string { return r.Cause.Error() }
func (r *Refusal) Unwrap() error { return r.Cause }

func refuse(remedy Remedy, format string, args ...any) error {
	return &Refusal{Cause: fmt.Errorf(format, args...), Remedy: remedy}
}

func refuseArgument(argument Argument, format string, args ...any) error {
	return &Refusal{Argument: argument, Cause: fmt.Errorf(format, args...)}
}

// Wording holds an interface's words for refusals.
type Wording struct {
	Arguments map[Argument]string
	// Remedies may have the word JOB in place of the job's name.
	Remedies map[Remedy]string
}

// Explain is the text of err, with its argument and its remedy in these words.
func (w Wording) Explain(err error) string {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		return err.Error()
	}
	text := err.Error()
	if name := w.Arguments[refusal.Argument]; name != "" {
		text = name + " " + text
	}
	if remedy := w.Remedies[refusal.Remedy]; remedy != "" {
		text += "; " + strings.ReplaceAll(remedy, "JOB", cmp.Or(refusal.Job, "JOB"))
	}
	return text
}

// Conflicts names the files and refs that stopped an apply or an undo, if that is what err says.
func Conflicts(err error) []string {
	if conflict, ok := errors.AsType[*evidence.ConflictError](err); ok {
		return append(conflict.Paths, conflict.Refs...)
	}
	return nil
}
