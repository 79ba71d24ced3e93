package run

import (
	"context"
	"errors"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

const commandNotFound = 127

// verify runs the verify command, if there is one. An error means that no fix could help.
func (p *process) verify(ctx context.Context) (failed bool, err error) {
	v := p.Task.Verify
	if v == nil {
		return false, nil
	}
	if err := p.record(ctx, evidence.Verify); err != nil {
		return false, err
	}
	p.Enter(executor.Running, "verify: "+excerpt.Line(v.Command, 200))
	output := excerpt.New(executor.KeptOutput)
	timed, cancel := context.WithTimeout(ctx, p.Task.Request.VerifyTimeout())
	defer cancel()
	code, err := p.session.Verify(timed, v.Command, output)
	*v = executor.Verify{Command: v.Command, Ran: true, Output: output.String(), AttemptsUsed: v.AttemptsUsed + 1}
	switch {
	case err == nil:
		v.ExitCode = &code
	case errors.Is(err, context.DeadlineExceeded):
		v.TimedOut = true
	default:
		return false, err
	}
	p.Log(executor.Event{Type: executor.VerifyEvent, Text: v.Outcome() + "\n" + v.Output, Failed: !v.Passed()})
	if v.Passed() {
		return false, nil
	}
	if limit := p.plan.Explain(v.Output); limit != "" {
		return true, &worker.Failure{Cause: executor.CauseSandboxLimit, Detail: "The sandbox seems to have stopped verify, so no fix was tried", Remedy: limit}
	}
	if code == commandNotFound {
		return true, &worker.Failure{Cause: worker.NoCommand, Detail: "Verify needs a command that does not exist", Remedy: "See verify.output: install it, or correct verify_command in continue_task."}
	}
	return true, nil
}
