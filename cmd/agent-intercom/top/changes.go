package top

import (
	"errors"
	"fmt"
	"strings"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
)

// decide gives the prompt of a key that applies or undoes a job.
func (a actions) decide(key string, on subject) (*prompt, error) {
	switch {
	case on.job == nil || on.job.State.Live():
		return nil, errors.New("select a job that has ended")
	case key == "u":
		return a.undo(*on.job)
	case on.job.Worktree == "":
		return nil, errors.New("only an isolated job has changes to apply")
	}
	job, by := *on.job, executor.Decider{Words: show.JobRemedies}
	apply := func(branch string) (string, error) {
		outcome, err := a.jobs.Apply(a.ctx, job, executor.ApplyOptions{Branch: strings.TrimSpace(branch)}, by)
		return describe("applied", outcome, err), nil
	}
	p := &prompt{busy: "Applying…", pageTitle: "Apply " + job.Name(), submit: apply}
	if key == "b" {
		p.label = "Commit " + job.Name() + " to the branch"
	} else {
		p.label, p.confirms = "Apply "+job.Name()+" to "+show.Folder(job.Cwd)+"?", true
	}
	return p, nil
}

// undo asks how much to take back if the job is one of a chain of follow-ups, and else only for a yes.
func (a actions) undo(job executor.Job) (*prompt, error) {
	chain, err := a.jobs.Chain(a.ctx, job)
	if err != nil {
		return nil, err
	}
	undo := func(extent executor.Extent) string {
		outcome, err := a.jobs.Undo(a.ctx, job, extent, executor.Decider{Words: show.JobRemedies})
		return describe("put back", outcome, err)
	}
	p := &prompt{busy: "Undoing…", pageTitle: "Undo " + job.Name()}
	if len(chain) < 2 {
		p.label, p.confirms = "Undo "+job.Name()+"?", true
		p.submit = func(string) (string, error) { return undo(executor.OneJob), nil }
		return p, nil
	}
	one, all := job.Name()+" alone", fmt.Sprintf("the task and its follow-ups (%d jobs)", len(chain))
	p.label, p.options = "Undo which", []string{one, all}
	p.submit = func(choice string) (string, error) {
		switch choice {
		case one:
			return undo(executor.OneJob), nil
		case all:
			return undo(executor.WholeChain), nil
		}
		return "", errors.New("type 1 or 2, or press Esc")
	}
	return p, nil
}

// describe gives a refusal as text too, since it may name many files and come with verify's output.
func describe(done string, outcome executor.Outcome, err error) string {
	if err != nil {
		return show.FailedVerify(outcome) + show.JobRefusal(err)
	}
	return show.JobOutcome(done, outcome)
}
