package top

import (
	"errors"
	"strings"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
)

// decide gives the prompt of a key that applies or undoes a job.
func (a actions) decide(key string, on subject) (*prompt, error) {
	switch {
	case on.job == nil || on.job.State.Live():
		return nil, errors.New("select a job that has ended")
	case key != "u" && on.job.Worktree == "":
		return nil, errors.New("only an isolated job has changes to apply")
	}
	job, by := *on.job, executor.Decider{Words: show.JobRemedies}
	apply := func(branch string) (string, error) {
		outcome, err := a.jobs.Apply(a.ctx, job, executor.ApplyOptions{Branch: strings.TrimSpace(branch)}, by)
		return describe("applied", outcome, err), nil
	}
	p := &prompt{busy: "Applying…", pageTitle: "Apply " + job.Name(), submit: apply}
	switch key {
	case "p":
		p.label, p.confirms = "Apply "+job.Name()+" to "+show.Folder(job.Cwd)+"?", true
	case "b":
		p.label = "Commit " + job.Name() + " to the branch"
	default:
		p.label, p.confirms, p.busy, p.pageTitle = "Undo "+job.Name()+"?", true, "Undoing…", "Undo "+job.Name()
		p.submit = func(string) (string, error) {
			outcome, err := a.jobs.Undo(a.ctx, job, executor.OneJob, by)
			return describe("put back", outcome, err), nil
		}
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
