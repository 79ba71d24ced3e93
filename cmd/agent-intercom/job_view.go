package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"agent-intercom/executor"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
)

// resultBytes bounds a result in the shell, where no host does.
const resultBytes = 1 << 20

// jobView shows a job to a person, with its progress on standard error, or to a program as JSON lines.
type jobView struct{ json bool }

func (v jobView) printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	if !v.json {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

func (v jobView) started(job executor.Job) {
	if !v.json {
		fmt.Fprintf(os.Stderr, "%s, session %s\n", job.Name(), job.SessionID)
		return
	}
	_ = v.printJSON(struct { // The result's line will fail too, and say so.
		Type      string `json:"type"`
		JobID     string `json:"jobId"`
		SessionID string `json:"sessionId"`
	}{"start", job.ID, job.SessionID})
}

func (v jobView) events() func(executor.Event) {
	if v.json {
		return func(e executor.Event) { _ = v.printJSON(e) } // as in started
	}
	return (&executor.Narrator{To: os.Stderr}).Tell
}

// outcome shows the result, and gives the exit status that goes with it.
func (v jobView) outcome(ctx context.Context, store *executor.Store, job executor.Job) error {
	if err := v.result(ctx, store, job); err != nil {
		return err
	}
	switch {
	case job.State.Asking():
		return jobExit{3, fmt.Sprintf("%s needs an answer: %s run --cwd %s --resume %s ANSWER", job.Name(), host.Product, host.ShellWord(job.Cwd), job.SessionID)}
	case job.State == executor.Cancelled:
		return jobExit{130, job.Name() + " was cancelled"}
	case job.State == executor.Failed:
		return jobExit{1, job.Name() + " failed"}
	}
	return nil
}

type jobExit struct {
	code int
	why  string
}

func (e jobExit) Error() string { return e.why }

func (e jobExit) ExitCode() int { return e.code }

func (v jobView) result(ctx context.Context, store *executor.Store, job executor.Job) error {
	r, err := store.Result(ctx, job, resultBytes)
	if err != nil {
		return err
	}
	if v.json {
		return v.printJSON(struct {
			Type string `json:"type"`
			executor.Result
		}{"result", r})
	}
	var text strings.Builder
	section := func(label, body string) {
		if body = strings.TrimRight(body, "\n"); body != "" {
			fmt.Fprintf(&text, "\n%s%s\n", label, body)
		}
	}
	fmt.Fprintf(&text, "%s %s after %v, %d tokens\n", job.Name(), job.State, job.Duration().Round(100*time.Millisecond), r.TotalTokens)
	section("", r.Summary)
	section("Question: ", r.Question.String())
	if r.Verify != nil && r.Verify.Ran {
		section("Verify ", r.Verify.Outcome()+": "+r.Verify.Command)
		if !r.Verify.Passed() {
			section("", excerpt.Of(r.Verify.Output, 4000))
		}
	}
	if r.Git != nil && !r.Git.NoChanges {
		section("Changed:\n", r.Git.StatusAfter)
		section("Existing tests changed: ", strings.Join(r.Git.TestsChanged, ", "))
		section("See the diff with: ", host.Product+" jobs diff "+job.Name())
	}
	if job.Fate == executor.Unapplied && job.State.Ended() {
		section("Bring the changes in with: ", host.Product+" jobs apply "+job.Name())
	}
	section("Warning: ", strings.Join(r.Warnings, "\nWarning: "))
	section("Error: ", r.Error)
	_, err = fmt.Print(excerpt.Clean(text.String()))
	return err
}
