package executor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
	grokhost "agent-intercom/internal/host/grok"
)

// Result is what a job has to show. It has the fields of every kind of result of mcp-grok-executor.
type Result struct {
	OK        bool   `json:"ok"`
	Status    State  `json:"status"` // never Parked
	JobID     string `json:"jobId"`
	SessionID string `json:"sessionId"`
	Summary   string `json:"summary"`
	Question
	Parked   bool         `json:"parked,omitempty"`
	Error    string       `json:"error,omitempty"`
	Cause    worker.Cause `json:"cause,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`

	Attempts    []Attempt   `json:"attempts"`
	Git         *Git        `json:"git"`
	Verify      *Verify     `json:"verify"`
	Worktree    string      `json:"worktree,omitempty"`
	ChangeState ChangeState `json:"changes,omitempty"`

	TotalTokens int    `json:"totalTokens"`
	DurationMs  int64  `json:"durationMs"`
	LogPath     string `json:"logPath"`
	*Run
}

// Run holds what mcp-grok-executor returns from all tools but run_task.
type Run struct {
	Mode     Mode     `json:"mode"`
	Cwd      string   `json:"cwd"`
	ExitCode *int     `json:"exitCode"`
	Usage    Usage    `json:"usage"`
	Stdout   string   `json:"stdout"` // the end of the log
	Stderr   string   `json:"stderr"` // of the job's process
	Command  []string `json:"command"`
	AuthOK   bool     `json:"authOk"`
}

// Failed makes a result that is not OK an error to an MCP client.
func (r Result) Failed() bool { return !r.OK }

// Git is what the task changed, with or without git.
type Git struct {
	evidence.Report
	ChangedFiles []string `json:"changedFiles"`
	StatusAfter  string   `json:"statusAfter"`
	NoChanges    bool     `json:"noChanges"`
	Diff         string   `json:"diff"`
	// Unlisted counts the changed files for which the lists had no room.
	Unlisted int `json:"unlisted,omitempty"`
	// Omitted says what was left out to fit, and how to get it.
	Omitted string `json:"omitted,omitempty"`
}

// Result reports on a job in at most limit bytes of JSON, with its remedies in these words.
func (s *Store) Result(ctx context.Context, job Job, limit int, words remedy.Words) (Result, error) {
	t, err := s.loadTask(job.ID)
	if err != nil {
		return Result{}, err
	}
	report := s.report(job.ID)
	e, err := s.evidence.Open(t.Evidence)
	if err == nil && (job.State == Waiting || job.State.Live() && report != nil) {
		var now evidence.Report
		now, err = e.Report(ctx)
		report = &now
	}
	whole := s.wholeResult(job, t, words)
	whole.Warnings = warnings(job, t, report, words)
	hasDiff := err == nil && report != nil && len(report.Changes) > 0 && job.ChangeState != HandedOver

	// Every text gets the same share, and what that leaves goes to the diff.
	within := func(share int) Result { return whole.within(share, job, report, words) }
	if !hasDiff {
		return excerpt.Fit(limit, min(limit, maxOutput()), within), nil
	}
	result := excerpt.Fit(limit*3/5, min(limit, maxOutput()), within)
	for room := min(limit-excerpt.Size(result), maxOutput()); ; {
		page, err := e.Overview(ctx, max(room, 0))
		if err != nil {
			return Result{}, err
		}
		result.Git.Diff = page.Text
		if next := page.Next; next != nil {
			rest := remedy.ReadDiff.With(job.Name(), strconv.Itoa(next.File), strconv.FormatInt(next.Offset, 10))
			result.Git.Omitted = words.Say(fmt.Sprintf("Not all of the %d files are shown whole.", len(report.Changes)), rest)
		}
		over := excerpt.Size(result) - limit
		if over <= 0 || room <= 0 {
			return result, nil
		}
		room -= max(over*len(page.Text)/excerpt.Size(page.Text), room/50, 1) // JSON's escapes make text longer.
	}
}

func (s *Store) wholeResult(job Job, t Task, words remedy.Words) Result {
	r := Result{
		OK: job.State == Completed || job.State == Running || job.State == Queued, Status: job.State, JobID: job.ID, SessionID: job.SessionID,
		Error: job.Worded(words).Error, Cause: job.Cause, Attempts: attempts(job, t), Verify: t.Verify,
		Worktree: job.Worktree, ChangeState: job.ChangeState, TotalTokens: job.TotalTokens, DurationMs: job.Duration().Milliseconds(), LogPath: job.LogPath,
	}
	switch {
	case job.State.Asking():
		r.Status, r.Parked, r.Question = Waiting, job.State == Parked, t.Question
		fallthrough
	case job.State.Ended():
		if len(t.Attempts) > 0 {
			r.Summary = t.Attempts[len(t.Attempts)-1].Summary
		}
	case job.Caller != "":
		r.Summary = job.Name() + " is at work, and will mail its questions and its result to its caller."
	default:
		r.Summary = words.Say(job.Name()+" is at work.", remedy.Wait.With(job.Name()))
	}
	if t.Request.Brief {
		return r
	}
	r.Run = &Run{
		Mode: job.Mode, Cwd: job.Cwd, ExitCode: job.ExitCode, Usage: job.Usage, Stdout: s.Log(job, nil, 600).Text, Stderr: s.errorOutput(job.ID),
		Command: []string{grokhost.Executable(), "agent", "stdio"}, AuthOK: job.Cause != worker.NotLoggedIn && job.Cause != worker.NoSubscription,
	}
	return r
}

// attempts gives the rounds so far. It completes the usage of the last one, whose turn may be waiting for an answer or have been cut short.
func attempts(job Job, t Task) []Attempt {
	if len(t.Attempts) == 0 {
		return nil
	}
	all, unbooked := slices.Clone(t.Attempts), job.Usage
	for _, attempt := range all {
		unbooked.Add(-attempt.Usage.NumTurns, -attempt.Usage.TotalTokens)
	}
	last := &all[len(all)-1]
	last.Usage.Add(max(0, unbooked.NumTurns), max(0, unbooked.TotalTokens))
	if !job.State.Ended() {
		last.ExitCode = 0
	}
	return all
}

// within cuts each text, and each list, to about share bytes. Earlier rounds get less.
func (r Result) within(share int, job Job, report *evidence.Report, words remedy.Words) Result {
	cut := false
	text := func(whole string, limit int) string {
		cut = cut || len(whole) > limit
		return excerpt.Of(whole, limit)
	}
	r.Summary, r.Text, r.Error = text(r.Summary, share), text(r.Text, share), excerpt.Of(r.Error, max(share, 1000))
	r.Options = start(r.Options, share)
	if r.Verify != nil {
		r.Verify = new(*r.Verify)
		r.Verify.Command, r.Verify.Output = excerpt.Of(r.Verify.Command, share), text(r.Verify.briefOutput(), share)
	}
	r.Warnings = slices.Clone(r.Warnings[:min(len(r.Warnings), 8)])
	for i, warning := range r.Warnings {
		r.Warnings[i] = excerpt.Of(warning, max(share/4, 300))
	}
	if cut {
		r.Warnings = append(r.Warnings, words.Say("Long text was cut at […].", remedy.ReadLog.With(job.LogPath)))
	}
	r.Attempts = append([]Attempt{}, r.Attempts[max(0, len(r.Attempts)-10):]...)
	for i := range r.Attempts {
		a := &r.Attempts[i]
		a.Summary, a.VerifyFailure = excerpt.Of(a.Summary, min(share/4, 500)), excerpt.Of(a.VerifyFailure, min(share/4, 2000))
	}
	if report != nil {
		r.Git = gitWithin(*report, share, job, words)
	}
	return r
}

func gitWithin(report evidence.Report, share int, job Job, words remedy.Words) *Git {
	all, nothing := len(report.Changes), report.Empty()
	others := len(report.Ignored) + len(report.Refs)
	report.Changes = start(report.Changes, share)
	report.VerifyWrote, report.Commits = start(report.VerifyWrote, share/2), start(report.Commits, share/2)
	report.TestsChanged, report.Protected, report.PutBack = start(report.TestsChanged, share), start(report.Protected, share), start(report.PutBack, share)
	report.Ignored, report.Refs = start(report.Ignored, min(share/2, 2000)), start(report.Refs, share/2)
	report.AlsoEdited, report.Unresolved, report.NotPutBack = start(report.AlsoEdited, share/2), start(report.Unresolved, share/2), start(report.NotPutBack, share/2)
	report.NewRepositories, report.Damaged = start(report.NewRepositories, share/4), start(report.Damaged, share/4)
	report.GitState, report.SetAside = start(report.GitState, share/4), start(report.SetAside, share/4)
	git := &Git{Report: report, ChangedFiles: report.Paths(), StatusAfter: report.Status(), NoChanges: nothing, Unlisted: all - len(report.Changes)}
	if shown := len(report.Changes); shown < all {
		git.Omitted = words.Say(fmt.Sprintf("Only %d of the %d files are listed.", shown, all), remedy.ReadFiles.With(job.Name(), strconv.Itoa(shown)))
	}
	if more := others - len(report.Ignored) - len(report.Refs); more > 0 {
		git.Omitted = strings.TrimSpace(fmt.Sprintf("%s %d more ignored paths or refs are not listed; undo covers them too.", git.Omitted, more))
	}
	return git
}

// start is as many items as fit in about limit bytes, and at least one.
func start[T any](items []T, limit int) []T {
	for i, item := range items {
		limit -= excerpt.Size(item) + len(",")
		if limit < 0 && i > 0 {
			return items[:i]
		}
	}
	return items
}
