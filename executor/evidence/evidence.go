// Package evidence finds out exactly what a task changed in a folder, and can take it back.
//
// A [Task] is a series of snapshots. [Store.Begin] takes the first. Each [Task.Record] takes
// another and books the difference to an [Author]. Snapshots hold raw bytes in a private git
// directory, so the project's config, hooks, filters and index are neither run nor touched.
// All state is on disk: any process can [Store.Open] a task to report, apply or undo it.
//
// Paths in results are relative to [Project.Root], with forward slashes. A name that is not
// UTF-8 is given as a quoted Go string.
package evidence

import (
	"errors"
	"fmt"
	"strings"
)

// Options say where a task runs and which of its files are special.
type Options struct {
	// Cwd is the absolute path of the folder that the task is about.
	Cwd string
	// Worktree, if set, isolates the task: Begin creates this folder as a private copy of the
	// project. It must not exist, and must lie outside the project.
	Worktree string
	// Protect holds globs of files that must not change, relative to Cwd or to the project's
	// root. One without a slash matches at any depth, and a folder covers all that is in it.
	Protect []string
	// Secret holds absolute paths of files and folders that the worker may not read. They
	// appear by name only, and are left out of a Worktree.
	Secret []string
	// ReadOnly holds absolute paths that the worker cannot write. A change there is someone
	// else's, so it is neither reported nor put back.
	ReadOnly []string
}

// Author says who had the folder since the last snapshot.
type Author int

const (
	// Worker is the agent that does the task.
	Worker Author = iota
	// Verify is the verify command. What it writes is reported apart.
	Verify
	// Outside is anyone else, such as the user while the task was parked.
	Outside
	// Meanwhile is Outside while the worker lives, as when it waits for an answer. A command
	// that it left running could write hooks and settings, so those are still put back.
	Meanwhile
)

func (a Author) inTask() bool { return a == Worker || a == Verify }

// Alerts name the changes that call for a decision.
type Alerts struct {
	// TestsChanged names test files that existed before the task and were edited or deleted.
	TestsChanged []string `json:"testsChanged,omitempty"`
	// Protected names changed files that match [Options.Protect].
	Protected []string `json:"protected,omitempty"`
	// PutBack names git hooks, git config and host settings that were changed, and restored.
	PutBack []string `json:"putBack,omitempty"`
}

// Step is what happened between two snapshots. Tests and protected files raise no alert
// for [Outside] and [Meanwhile].
type Step struct {
	Changed []string
	Alerts
}

// Report is the net effect of a task so far.
type Report struct {
	IsRepo bool `json:"isRepo"`
	// Changes are the worker's, sorted by path.
	Changes []Change `json:"changes,omitempty"`
	// VerifyWrote names the files that the verify command changed.
	VerifyWrote []string `json:"verifyWrote,omitempty"`
	// Commits are those made during the task, oldest first.
	Commits []Commit `json:"commits,omitempty"`
	// Alerts cover the worker and verify alike, since verify runs the worker's code.
	Alerts
	// Displaced is the folder that keeps the versions which PutBack replaced.
	Displaced string `json:"displaced,omitempty"`
}

// Status says what became of a file.
type Status string

// The values of [Status].
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

// Omission says why a diff gives a file by name only.
type Omission string

// The values of [Omission].
const (
	Binary     Omission = "binary"
	Large      Omission = "large"
	Secret     Omission = "secret"
	Unreadable Omission = "unreadable"
)

// Change is one changed file. Sizes are in bytes, and zero for a secret.
type Change struct {
	Path    string   `json:"path"`
	OldPath string   `json:"oldPath,omitempty"`
	Status  Status   `json:"status"`
	Added   int      `json:"added,omitempty"`
	Deleted int      `json:"deleted,omitempty"`
	OldSize int64    `json:"oldSize,omitempty"`
	Size    int64    `json:"size,omitempty"`
	Omitted Omission `json:"omitted,omitempty"`
	// Mixed means that the diff includes someone else's edit to the same lines.
	Mixed bool `json:"mixed,omitempty"`
}

// Commit is a commit that a task made.
type Commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
}

// Outcome is what Apply or Undo did.
type Outcome struct {
	// Files were written or removed.
	Files []string `json:"files"`
	// Merged are those of Files that combine the task's edits with the user's.
	Merged []string `json:"merged,omitempty"`
	// Notes are sentences on what was left as it is, and why.
	Notes []string `json:"notes,omitempty"`
}

// ConflictError means that Apply or Undo would overwrite someone else's edits, and changed nothing.
type ConflictError struct {
	Paths  []string
	remedy string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("nothing was changed, because of edits outside the task to %s: %s", brief(e.Paths), e.remedy)
}

var (
	// ErrUnknown means that the store has no such task.
	ErrUnknown = errors.New("no snapshots are kept of this task")
	// ErrUnapplied means that an isolated task holds work that exists nowhere else.
	ErrUnapplied = errors.New("its work has not been applied: apply it, or undo it to discard it")
	// ErrDiscarded means that an isolated task has lost its worktree to Undo.
	ErrDiscarded = errors.New("the task was undone and its worktree discarded: start a new task")
)

// Paths names every changed file, and both names of a renamed one.
func (r Report) Paths() []string {
	paths := make([]string, 0, len(r.Changes))
	for _, c := range r.Changes {
		if c.OldPath != "" {
			paths = append(paths, c.OldPath)
		}
		paths = append(paths, c.Path)
	}
	return paths
}

// Status gives the changes in the short format of git status.
func (r Report) Status() string {
	var text strings.Builder
	for _, c := range r.Changes {
		switch c.Status {
		case Added:
			text.WriteString("?? ")
		case Modified:
			text.WriteString(" M ")
		case Deleted:
			text.WriteString(" D ")
		case Renamed:
			text.WriteString("R  " + quote(c.OldPath) + " -> ")
		}
		text.WriteString(quote(c.Path) + "\n")
	}
	return text.String()
}
