package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

// resultBytes bounds a result in the shell, where no host does.
const resultBytes = 1 << 20

// jobView shows a job to a person, with its progress on standard error, or to a program as JSON lines.
type jobView struct{ json bool }

// printJSON writes one line for a program, and an indented form for a person.
func (v jobView) printJSON(value any) error {
	text := inert.JSON(excerpt.JSON(value))
	if !v.json {
		var indented bytes.Buffer
		if err := json.Indent(&indented, text, "", "  "); err != nil {
			return err
		}
		text = indented.Bytes()
	}
	_, err := fmt.Printf("%s\n", text)
	return err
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
		return func(e executor.Event) { _ = v.printJSON(e) } // If this fails, so does the result's line, which says so.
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
		return statusError{exitNeedsAdvisor, job.Name() + " needs an answer"}
	case job.State == executor.Cancelled:
		return statusError{exitCancelled, job.Name() + " was cancelled"}
	case job.State == executor.Failed:
		return statusError{exitFailed, job.Name() + " failed"}
	}
	return nil
}

func (v jobView) result(ctx context.Context, store *executor.Store, job executor.Job) error {
	r, err := store.Result(ctx, job, resultBytes, show.JobRemedies)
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
		body = strings.TrimRight(body, "\n")
		if body != "" {
			fmt.Fprintf(&text, "\n%s%s\n", label, body)
		}
	}
	fmt.Fprintf(&text, "%s %s (%v, %d tokens)\n", job.Name(), jobState(job), job.Duration().Round(100*time.Millisecond), r.TotalTokens)
	if job.State == executor.Running || job.State == executor.Queued {
		r.Summary = "Follow it with: " + host.Product + " jobs follow " + job.Name()
	}
	section("", r.Summary)
	section("Question: ", r.String())
	if job.State.Asking() {
		section("Answer with: ", host.Product+" run --resume "+job.Name()+" ANSWER")
	}
	if r.Verify != nil && r.Verify.Ran {
		section("Verify ", r.Verify.Outcome()+": "+r.Verify.Command)
		if !r.Verify.Passed() {
			section("", show.VerifyOutput(r.Verify))
		}
	}
	if r.Git != nil && !job.ReadOnly {
		describeChanges(job, r.Git, section)
	}
	section("Warning: ", strings.Join(r.Warnings, "\nWarning: "))
	section("Error: ", r.Error)
	_, err = fmt.Print(inert.Text(text.String()))
	return err
}

// describeChanges gives section the label and the text of each kind of change.
func describeChanges(job executor.Job, git *executor.Git, section func(label, body string)) {
	if git.NoChanges && len(git.Ignored) == 0 { // A write into an ignored build folder is listed, but counts as no change.
		section("", "The job changed nothing.")
	}
	if git.Unlisted > 0 {
		git.StatusAfter += fmt.Sprintf("and %d more", git.Unlisted)
	}
	var ignored, commits, refs []string
	for _, file := range git.Ignored {
		ignored = append(ignored, string(file.Status)+" "+inert.Line(file.Path))
	}
	for _, commit := range git.Commits {
		commits = append(commits, fmt.Sprintf("%.12s %s", commit.Hash, commit.Subject))
	}
	for _, ref := range git.Refs {
		refs = append(refs, ref.String())
	}
	for _, repository := range git.NewRepositories {
		refs = append(refs, "the repository "+inert.Line(repository)+" was created")
	}
	for _, name := range git.GitState {
		refs = append(refs, inert.Line(name)+" changed")
	}
	if git.IndexChanged {
		refs = append(refs, "the index changed")
	}
	section("Changed:\n", git.StatusAfter)
	section("Ignored, and so in no diff:\n", strings.Join(ignored, "\n"))
	section("Existing tests changed: ", strings.Join(git.TestsChanged, ", "))
	section("Committed:\n", strings.Join(commits, "\n"))
	section("In git:\n", strings.Join(refs, "\n"))
	section("Written by verify: ", excerpt.Line(strings.Join(git.VerifyWrote, ", "), 300))
	section("Changed by the job, and put back: ", strings.Join(git.PutBack, ", "))
	if len(git.Changes) > 0 {
		section("See the diff with: ", host.Product+" jobs diff "+job.Name())
	}
	if !git.NoChanges && job.ChangeState == executor.Unapplied && job.State.Ended() && len(git.Unresolved) == 0 {
		section("Bring the changes in with: ", host.Product+" jobs apply "+job.Name())
	}
}

// jobState also says what has become of the changes.
func jobState(job executor.Job) string {
	if job.ChangeState == "" || !job.State.Ended() {
		return string(job.State)
	}
	if job.ChangeState == executor.Unchanged {
		return string(job.State) + ", no changes"
	}
	return string(job.State) + ", " + string(job.ChangeState)
}
