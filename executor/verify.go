package executor

import (
	"context"
	"errors"
	"io"

	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

// OpenSandbox starts the sandbox that the request's verify command would get, with no worker in it.
// If in is not nil, that copy takes the place of the project. The caller closes the box.
func (s *Store) OpenSandbox(ctx context.Context, r Request, in *evidence.Copy) (*sandbox.Box, error) {
	cwd, err := folder(r.Cwd)
	if err != nil {
		return nil, err
	}
	r.Cwd, r.SessionID = cwd, uuid.NewString()
	plan, err := s.plan(r, false, in)
	if err != nil {
		return nil, err
	}
	plan.Needs.Endpoints = nil // Without a worker, nothing may call the model.
	box, err := sandbox.Start(ctx, plan.Plan)
	return box, worker.SandboxFailure(err)
}

// RunVerify runs the request's verify command in a sandbox of its own. A command that fails or times out is no error,
// and a limit of the sandbox that may be the cause is named at the end of its output. Progress, if not nil, gets the output as it comes.
func (s *Store) RunVerify(ctx context.Context, r Request, in *evidence.Copy, progress io.Writer, words remedy.Words) (*Verify, error) {
	box, err := s.OpenSandbox(ctx, r, in)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	v, err := VerifyIn(ctx, box, r, progress)
	if err != nil || v.Passed() {
		return v, err
	}
	if limit := box.ExplainFailure(ctx, v.Command, v.Output, box.TakeRefused()); limit.Text != "" {
		v.Output += "\n" + words.Say(limit.Hint(), limit.Remedy)
	}
	return v, nil
}

// VerifyIn runs the request's verify command once in a running sandbox. It returns a Verify even with an error.
func VerifyIn(ctx context.Context, box *sandbox.Box, r Request, progress io.Writer) (*Verify, error) {
	output := excerpt.New(KeptOutput)
	var writer io.Writer = output
	if progress != nil {
		writer = io.MultiWriter(output, progress)
	}
	errTimedOut := errors.New("verify timed out")
	timed, cancel := context.WithTimeoutCause(ctx, r.VerifyTimeout(), errTimedOut)
	defer cancel()
	code, err := box.Run(timed, sandbox.Shell(r.VerifyCommand, writer))
	v := &Verify{Command: r.VerifyCommand, Ran: true, Output: output.String(), AttemptsUsed: 1}
	switch {
	case err == nil:
		v.ExitCode = &code
	case errors.Is(err, errTimedOut):
		v.TimedOut = true
	default:
		return v, worker.SandboxFailure(err)
	}
	return v, nil
}
