package run

import (
	"context"
	"slices"
	"strings"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

const commandNotFound = 127

// checkVerify finds a verify command that cannot run before any model call is spent.
func (p *process) checkVerify(ctx context.Context, command string) error {
	fault, err := p.box.CheckShell(ctx, command)
	if fault == "" {
		return worker.SandboxFailure(err)
	}
	return &worker.Failure{
		Cause: worker.NoCommand, Detail: "The verify command cannot run: " + fault,
		Next: remedy.CorrectVerify.With(),
	}
}

// verify runs the verify command, if there is one. An error means that no fix could help.
func (p *process) verify(ctx context.Context) (failed bool, err error) {
	p.warnOfRefused(p.box.TakeRefused())
	v := p.Task.Verify
	if v == nil {
		return false, nil
	}
	if err := p.record(ctx, evidence.Verify); err != nil {
		return false, err
	}
	p.Enter(executor.Running, "verify: "+excerpt.Line(v.Command, 200))
	ran, err := executor.VerifyIn(ctx, p.box, p.Task.Request, nil)
	ran.AttemptsUsed += v.AttemptsUsed
	*v = *ran
	if err != nil {
		return false, err
	}
	p.Log(executor.Event{Type: executor.VerifyEvent, Text: v.Outcome() + "\n" + v.Output, Failed: !v.Passed()})
	refused := p.box.TakeRefused()
	// A hint about an earlier run no longer holds.
	p.Task.Warnings = slices.DeleteFunc(p.Task.Warnings, func(warning remedy.Note) bool { return strings.HasPrefix(warning.Text, sandbox.PossibleLimit) })
	if v.Passed() {
		p.warnOfRefused(refused)
		return false, nil
	}
	limit := p.box.ExplainFailure(ctx, v.Command, v.Output, refused)
	switch {
	case limit.Certain:
		return true, &worker.Failure{Cause: executor.CauseSandboxLimit, Detail: "The sandbox stopped verify, so no fix was tried", Remedy: limit.Text, Next: limit.Remedy}
	case limit.Text != "":
		p.Task.WarnWith(limit.Hint(), limit.Remedy)
	}
	if v.ExitCode != nil && *v.ExitCode == commandNotFound {
		return true, &worker.Failure{Cause: worker.NoCommand, Detail: "Verify needs a command that does not exist", Next: remedy.InstallCommand.With()}
	}
	return true, nil
}

func (p *process) warnOfRefused(hosts []string) {
	if len(hosts) > 0 {
		limit := sandbox.RefusedHosts(hosts, true)
		p.Task.WarnWith(limit.Text, limit.Remedy)
	}
}
