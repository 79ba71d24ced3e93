// Package executor runs Grok on a task, contained, under a verify-and-fix loop, and reports what it changed.
//
// Every run is a job: a detached process that owns Grok, the lock on the working tree and the loop.
// Whoever started it only reads its files, so any process can wait for a job, answer it or cancel it.
package executor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agent-intercom/executor/remedy"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

// State is where a job stands.
type State string

// The states. A job has a process in the first three, and never leaves the last three.
const (
	Queued    State = "queued"
	Running   State = "running"
	Waiting   State = "needs_advisor"
	Parked    State = "parked"
	Completed State = "completed"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Live reports whether a job in this state has a process.
func (s State) Live() bool { return s == Queued || s == Running || s == Waiting }

// Asking reports whether a job in this state needs an answer to go on.
func (s State) Asking() bool { return s == Waiting || s == Parked }

// Ended reports whether the state is final.
func (s State) Ended() bool { return !s.Live() && s != Parked }

// The causes of failure that are not the worker's.
const (
	CauseTimeout      worker.Cause = "timeout"
	CauseVerifyFailed worker.Cause = "verify_failed"
	CauseSandboxLimit worker.Cause = "sandbox_limit"
	CauseTestsChanged worker.Cause = "tests_changed"
	CauseProtected    worker.Cause = "protected_changed"
	CauseNotReadOnly  worker.Cause = "changed_during_review"
	CauseDamaged      worker.Cause = "repository_damaged"
	CauseUnresolved   worker.Cause = "unresolved_conflicts"
	CauseKilled       worker.Cause = "killed"
)

// The types of attempt.
const (
	FirstAttempt      = "execute"
	FixAttempt        = "fix"
	CorrectionAttempt = "correction"
)

// KeptOutput is how many bytes are kept of a verify run, a question or an answer.
const KeptOutput = 16_000

// ChangeState is what has become of a job's changes. It is empty while they stand in the user's tree as the job made them.
type ChangeState string

// The states of a job's changes.
const (
	Unapplied  ChangeState = "unapplied" // They wait in a private worktree.
	Applied    ChangeState = "applied"
	Undone     ChangeState = "undone"
	Unchanged  ChangeState = "none"      // The job changed nothing in its worktree.
	HandedOver ChangeState = "continued" // A later job of the session has taken over the worktree.
)

// Job is the record of one run. It is small, so that listing is cheap; Store.Result has the rest.
type Job struct {
	ID          string      `json:"id"`
	State       State       `json:"state"`
	Step        string      `json:"step,omitempty"` // what a live job is doing
	Mode        Mode        `json:"mode"`
	ReadOnly    bool        `json:"readOnly,omitempty"`
	Prompt      string      `json:"prompt"` // its start
	Cwd         string      `json:"cwd"`
	Worktree    string      `json:"worktree,omitempty"`
	ChangeState ChangeState `json:"changes,omitempty"`
	SessionID   string      `json:"sessionId"`
	Caller      string      `json:"caller,omitempty"`
	Advisor     string      `json:"advisor,omitempty"` // as in Request
	// Starter is the process that started a job which has no Caller.
	Starter   int `json:"starter,omitempty"`
	Questions int `json:"questions,omitempty"`
	Usage
	PID        int          `json:"pid,omitempty"`
	StartedAt  time.Time    `json:"startedAt"`
	FinishedAt time.Time    `json:"finishedAt,omitzero"`
	ExitCode   *int         `json:"exitCode,omitempty"`
	Error      string       `json:"error,omitempty"`
	Cause      worker.Cause `json:"cause,omitempty"`
	LogPath    string       `json:"logPath"`
	// Remedy follows Error. An interface shows the two through Worded.
	Remedy remedy.Remedy `json:"remedy,omitzero"`
}

// Worded is the job as an interface shows it: its Error ends with the remedy in these words.
func (j Job) Worded(words remedy.Words) Job {
	j.Error, j.Remedy = words.Say(j.Error, j.Remedy), remedy.Remedy{}
	return j
}

// Worded is Job.Worded for each of the jobs.
func Worded(jobs []Job, words remedy.Words) []Job {
	worded := slices.Clone(jobs)
	for i, job := range jobs {
		worded[i] = job.Worded(words)
	}
	return worded
}

const (
	peerPrefix = "job-"
	shortID    = 8
)

// Name is the job's name on the intercom. It also serves wherever a job's id does.
func (j Job) Name() string { return peerPrefix + j.ID[:shortID] }

// WritesProject reports whether the job changes the user's own tree.
func (j Job) WritesProject() bool { return !j.ReadOnly && j.Worktree == "" }

// Duration is how long the job took, or has taken so far.
func (j Job) Duration() time.Duration {
	if j.FinishedAt.IsZero() {
		return time.Since(j.StartedAt)
	}
	return j.FinishedAt.Sub(j.StartedAt)
}

// AfterCancel says what came of Store.Cancel.
func (j Job) AfterCancel() string {
	if j.State == Cancelled {
		return j.Name() + " is cancelled, and all that it started has stopped. What it had changed stays, and its session can be continued."
	}
	return fmt.Sprintf("%s had already %s.", j.Name(), j.State)
}

// Question is what a job asks its advisor.
type Question struct {
	Text    string   `json:"question,omitempty"`
	Options []string `json:"options,omitempty"`
	AskID   string   `json:"askId,omitempty"` // for intercom_reply
}

func (q Question) String() string {
	return strings.Join(append([]string{q.Text}, q.Options...), "\n- ")
}

// Attempt is one round of Grok's work, with the questions and corrections within it.
type Attempt struct {
	Type       string `json:"type"` // execute, fix or correction
	ExitCode   int    `json:"exitCode"`
	Summary    string `json:"summary"`
	DurationMs int64  `json:"durationMs"`
	Usage      Usage  `json:"usage"`
	// VerifyFailure is the output of the failed verify run that led to a fix round.
	VerifyFailure string `json:"verifyFailure,omitempty"`
}

// Usage is what the model was asked for.
type Usage struct {
	NumTurns    int `json:"numTurns"`
	TotalTokens int `json:"totalTokens"`
}

// Add counts more model calls and their tokens.
func (u *Usage) Add(turns, tokens int) {
	u.NumTurns, u.TotalTokens = u.NumTurns+turns, u.TotalTokens+tokens
}

// Verify is the last run of the verify command.
type Verify struct {
	Command      string `json:"command"`
	Ran          bool   `json:"ran"`
	ExitCode     *int   `json:"exitCode"` // nil unless it ran to its end
	TimedOut     bool   `json:"timedOut,omitempty"`
	Output       string `json:"output"`
	AttemptsUsed int    `json:"attemptsUsed"`
}

// Passed reports whether the command ran and succeeded.
func (v *Verify) Passed() bool { return v.ExitCode != nil && *v.ExitCode == 0 }

// briefOutput is little more than the runner's totals if the command passed, since nobody reads the names of passing tests.
func (v *Verify) briefOutput() string {
	const passingOutput = 800
	if v.Passed() {
		return excerpt.Of(v.Output, passingOutput)
	}
	return v.Output
}

// Outcome says in a few words how the command ended.
func (v *Verify) Outcome() string {
	switch {
	case v.Passed():
		return "passed"
	case v.TimedOut:
		return "timed out"
	case v.ExitCode != nil:
		return fmt.Sprintf("failed with exit code %d", *v.ExitCode)
	default:
		return "did not run to its end"
	}
}

// setChangeState notes what has become of the job's changes. A parked job cannot go on without them.
func (j *Job) setChangeState(changeState ChangeState) {
	j.ChangeState = changeState
	if changeState == Undone || changeState == HandedOver {
		j.abandon()
	}
}

// abandon ends a job that is parked.
func (j *Job) abandon() {
	if j.State == Parked {
		j.State, j.FinishedAt = Cancelled, time.Now()
	}
}
