package executor

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/internal/excerpt"
)

// RunVerify runs the request's verify command in the sandbox, with no worker. If copyRoot is not empty,
// that folder takes the place of the project's root. A command that fails or times out is no error.
func (s *Store) RunVerify(ctx context.Context, r Request, copyRoot string) (*Verify, error) {
	cwd := r.Cwd
	if copyRoot != "" {
		project, err := evidence.Locate(ctx, r.Cwd)
		if err != nil {
			return nil, err
		}
		cwd = filepath.Join(copyRoot, r.Cwd[len(project.Root):])
	}
	r.SessionID = uuid.NewString()
	plan, err := s.PlanIn(r, cwd)
	if err != nil {
		return nil, err
	}
	home, err := plan.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	args := plan.Command()
	args = append(args[:len(args)-len(plan.Args)-1], "bash", "-c", r.VerifyCommand)
	if plan.EndsDescendants() && !r.NetworkOpen() {
		args = slices.Insert(args, 1, "--unshare-net")
	}
	ctx, cancel := context.WithTimeout(ctx, r.VerifyTimeout())
	defer cancel()
	output := excerpt.New(KeptOutput)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = cwd, plan.Env.ForCommands(), output, output
	if err := cmd.Run(); cmd.ProcessState == nil {
		return nil, err
	}
	v := &Verify{Command: r.VerifyCommand, Ran: true, Output: output.String(), AttemptsUsed: 1}
	if v.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded); !v.TimedOut {
		v.ExitCode = new(cmd.ProcessState.ExitCode())
	}
	return v, nil
}
