package executor

import (
	"context"
	"slices"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

// Task is what a job has done so far: enough to report on it, and to take it up in another process.
type Task struct {
	Request Request `json:"request"`
	// Resume means that the worker must have the session already.
	Resume bool `json:"resume,omitempty"`
	// Evidence is the id of the task's snapshots. Jobs that share a worktree share it too.
	Evidence string `json:"evidence"`
	// Begun means that the first snapshot exists.
	Begun bool `json:"begun,omitempty"`
	// ReadsIn is the folder of a read-only job in the worktree of an earlier one.
	ReadsIn string `json:"readsIn,omitempty"`
	// ReadsCopyOf is the Evidence of that earlier job.
	ReadsCopyOf string `json:"readsCopyOf,omitempty"`
	// Title is the start of the session's first task, as the subject of a commit.
	Title string `json:"title,omitempty"`
	// Author is whose work the next snapshot will hold.
	Author   evidence.Author `json:"author"`
	Attempts []Attempt       `json:"attempts,omitempty"`
	Verify   *Verify         `json:"verify,omitempty"`
	Question Question        `json:"question,omitzero"`
	// EventsAsked is the size of the events file when the question was asked.
	EventsAsked int64         `json:"eventsAsked,omitempty"`
	Warnings    []remedy.Note `json:"warnings,omitempty"`
	// Protected are the protected files that were changed.
	Protected []string `json:"protected,omitempty"`
	// TestsFixed are the tests that were changed in a fix round.
	TestsFixed []string `json:"testsFixed,omitempty"`
	// Disturbed are the files that changed during a read-only run.
	Disturbed []string `json:"disturbed,omitempty"`
	// EverApplied means that some of the worktree's changes are in the user's tree.
	EverApplied bool `json:"everApplied,omitempty"`
	// AfterUndo means that what the session's last job changed has been taken back.
	AfterUndo bool `json:"afterUndo,omitempty"`

	diedBy         time.Time // set while the end of a dead job is recorded
	guardedCommand string    // the verify command whose scripts the snapshots know of
}

// ExpectVerify makes the result show a verify command that has not run yet.
func (t *Task) ExpectVerify() {
	if command := t.Request.VerifyCommand; command != "" && (t.Verify == nil || t.Verify.Command != command) {
		t.Verify = &Verify{Command: command}
	}
}

// Warn adds a warning to the result, once.
func (t *Task) Warn(text string) { t.WarnWith(text, remedy.Remedy{}) }

// WarnWith is Warn with a remedy.
func (t *Task) WarnWith(text string, next remedy.Remedy) {
	if !slices.ContainsFunc(t.Warnings, func(warning remedy.Note) bool { return warning.Text == text }) {
		t.Warnings = append(t.Warnings, remedy.Note{Text: text, Remedy: next})
	}
}

// Fixes counts the fix rounds so far.
func (t *Task) Fixes() (n int) {
	for _, attempt := range t.Attempts {
		if attempt.Type == FixAttempt {
			n++
		}
	}
	return n
}

// Snapshot attributes what has changed since the last one to the task's present author.
func (t *Task) Snapshot(ctx context.Context, e *evidence.Task) error {
	// A secret may have appeared, or moved with its folder.
	secrets, err := sandbox.Secrets(e.Root())
	if err == nil && len(secrets) > 0 {
		err = e.Hide(ctx, secrets...)
	}
	if err != nil {
		return err
	}
	if command := t.Request.VerifyCommand; command != t.guardedCommand {
		if err := e.GuardTestCommand(ctx, command); err != nil {
			return err
		}
		t.guardedCommand = command
	}
	step, err := e.RecordUntil(ctx, t.Author, t.diedBy)
	t.note(step)
	if err != nil || t.diedBy.IsZero() {
		return err
	}
	step, err = e.Record(ctx, evidence.Outside)
	if len(step.Changed) > 0 {
		t.Warn("Changed after the job died, and not counted as its work: " + excerpt.List(step.Changed) + ".")
	}
	return err
}

// note keeps what a snapshot shows that the advisor must know.
func (t *Task) note(step evidence.Step) {
	switch {
	case len(t.Attempts) == 0 || len(step.Changed) == 0:
	case t.Request.ReadOnly:
		t.Disturbed = union(t.Disturbed, step.Changed)
	case t.Author == evidence.Worker || t.Author == evidence.Verify:
		t.Protected = union(t.Protected, step.Protected)
		if t.Author == evidence.Worker && t.Fixes() > 0 {
			t.TestsFixed = union(t.TestsFixed, step.TestsChanged)
		}
	default: // These are named all the same, since a command that Grok left running could be the author.
		t.Warn("Changed while the job waited for an answer, and not counted as its work: " + excerpt.List(step.Changed) + ".")
	}
}

// Objection is why the changes so far fail the task, whatever verify says.
func (t *Task) Objection() error {
	switch {
	case len(t.Disturbed) > 0:
		return &worker.Failure{
			Cause: CauseNotReadOnly, Detail: "Files changed during this read-only run: " + excerpt.List(t.Disturbed),
			Remedy: "If you or another job changed them, the summary stands but may be out of date.",
		}
	case len(t.Protected) > 0:
		return &worker.Failure{Cause: CauseProtected, Detail: "Protected files were changed: " + excerpt.List(t.Protected), Next: remedy.Undo.With()}
	case len(t.TestsFixed) > 0 && !t.Request.AllowTestChanges:
		return &worker.Failure{
			Cause: CauseTestsChanged, Detail: "In a fix round Grok changed existing tests or what decides their outcome, so verify proves little: " + excerpt.List(t.TestsFixed),
			Next: remedy.JudgeTests.With(),
		}
	}
	return nil
}

// objectionTo is why the state in which a task has ended fails it.
func objectionTo(report *evidence.Report, isolated bool) error {
	switch {
	case report == nil:
	case len(report.Damaged) > 0:
		failure := &worker.Failure{
			Cause: CauseDamaged, Detail: "Git can no longer read the repository " + report.Damaged[0].Repository + ": " + report.Damaged[0].Reason,
			Next: remedy.RestoreRepo.With(),
		}
		if isolated {
			failure.Next = remedy.ApplyFiles.With()
		}
		return failure
	case len(report.Unresolved) > 0:
		return &worker.Failure{
			Cause: CauseUnresolved, Detail: "Conflict markers remain in " + excerpt.List(report.Unresolved),
			Next: remedy.ResolveMarkers.With(),
		}
	}
	return nil
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
