// Package evidence finds out exactly what a task changed in a folder, and can take it back.
//
// A [Task] is a series of snapshots. [Store.Begin] takes the first. Each [Task.Record] takes
// another and attributes the difference to an [Author]. Snapshots hold raw bytes in a private git
// directory, so taking one runs none of the project's hooks or filters and leaves its index alone.
// All state is on disk: any process can [Store.Open] a task to report, apply or undo it.
//
// Paths in results are relative to [Project.Root], with forward slashes. A name that is not
// UTF-8 is given as a quoted Go string.
package evidence

import (
	"errors"
	"fmt"
	"slices"
)

// Options say where a task runs and which of its files are special.
type Options struct {
	// Cwd is the absolute path of the folder that the task is about.
	Cwd string
	// Project, if set, is what [Locate] has given for Cwd, which spares asking git again.
	Project Project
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
	// OnlyReads means that the worker can write nothing, so neither history nor ignored files are saved.
	OnlyReads bool
	// SessionEdits is the folder in which the tree package records what sessions write meanwhile.
	// Those edits are not the task's.
	SessionEdits string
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

// Outcome is what Apply or Undo did.
type Outcome struct {
	// Files were written or removed.
	Files []string `json:"files"`
	// Merged are those of Files that combine the task's edits with someone else's.
	Merged []string `json:"merged,omitempty"`
	// Refs are the branches, tags and the like that Undo restored.
	Refs []string `json:"refs,omitempty"`
	// Branch is where Apply put the work, as Commits.
	Branch  string   `json:"branch,omitempty"`
	Commits []Commit `json:"commits,omitempty"`
	// Kept is the folder that has whatever was overwritten or deleted.
	Kept string `json:"kept,omitempty"`
	// Notes are sentences on what else was done, and on what was left as it is and why.
	Notes []string `json:"notes,omitempty"`
}

// note adds a sentence about some files, if there are any.
func (o *Outcome) note(sentence string, names []string) {
	if len(names) > 0 {
		o.Notes = append(o.Notes, sentence+": "+listNames(names)+".")
	}
}

// ConflictError means that Apply or Undo would overwrite someone else's work, and changed nothing.
type ConflictError struct {
	Paths []string
	// Refs have been moved since the task. Only Undo meets those.
	Refs []string
	// Undoing is false if the conflict stopped Apply, which [Task.Refresh] can then help.
	Undoing bool
}

func (e *ConflictError) Error() string {
	text := "nothing was changed, because of changes outside the task to " + listNames(slices.Concat(e.Paths, e.Refs))
	switch {
	case !e.Undoing:
		return text
	case len(e.Refs) > 0:
		return text + ": rename those or move them back, and undo again"
	}
	return text + ": move those files away and undo again"
}

// BranchChangedError means that Undo changed nothing, since the checkout is no longer on the branch
// that has the task's changes. An empty name stands for a detached HEAD.
type BranchChangedError struct{ Was, Now string }

func (e *BranchChangedError) Error() string {
	name := func(branch string) string {
		if branch == "" {
			return "a detached HEAD"
		}
		return "the branch " + quote(branch)
	}
	return fmt.Sprintf("nothing was changed, because the task's changes were made on %s and the checkout is now on %s: switch back and undo again", name(e.Was), name(e.Now))
}

// UnresolvedError means that Apply changed nothing, since files still have the conflict markers of a refresh.
type UnresolvedError struct{ Paths []string }

func (e *UnresolvedError) Error() string {
	return "nothing was changed, because conflict markers remain in " + listNames(e.Paths)
}

var (
	// ErrUnknown means that the store has no such task.
	ErrUnknown = errors.New("no snapshots are kept of this task")
	// ErrUnapplied means that an isolated task holds work that exists nowhere else.
	ErrUnapplied = errors.New("its work has not been applied: apply it, or undo it to discard it")
	// ErrDiscarded means that an isolated task has lost its copy to Undo.
	ErrDiscarded = errors.New("the task was undone and its copy discarded: start a new task")
	// ErrNotIsolated means that a task has no copy to apply or to refresh.
	ErrNotIsolated = errors.New("the task was not isolated, so its changes are in the project already")
)
