package doctor

import (
	"context"
	"fmt"
	"os"
	"time"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// liveJob has the user's own Grok do one tiny task in a scratch folder. No test of ours can show that a real account works in the sandbox.
func liveJob(ctx context.Context) check.Finding {
	const name check.Name = "live job"
	dir, err := os.MkdirTemp("", "doctor-live-")
	if err != nil {
		return name.Fail(err.Error(), "export TMPDIR=/tmp")
	}
	defer os.RemoveAll(dir)
	store := executor.Open()
	job, err := store.Start(ctx, executor.Request{
		Mode: executor.Execute, Cwd: dir, MaxTurns: 6,
		Prompt: "Create the file ready.txt in this folder, holding the word ready. Do nothing else.",
		Checks: executor.Checks{VerifyCommand: "grep -qi ready ready.txt", FixAttempts: new(0), TimeoutSec: 120},
	})
	if err != nil {
		return name.Fail(err.Error(), "")
	}
	id := job.ID
	job, err = store.Wait(ctx, id, executor.Waiter{})
	if err != nil || !job.State.Ended() { // The user has interrupted, or Grok has a question that nobody will answer.
		job, err = store.Cancel(context.WithoutCancel(ctx), id, "")
	}
	if err != nil {
		return name.Fail(err.Error(), "")
	}
	if job.State != executor.Completed {
		return name.Fail(fmt.Sprintf("%s: %s", job.State, job.Worded(show.JobRemedies).Error), host.Command("jobs show "+job.Name()))
	}
	return name.OK(fmt.Sprintf("Grok wrote a file in the sandbox and verify passed, in %v and %d tokens", time.Since(job.StartedAt).Round(100*time.Millisecond), job.TotalTokens))
}
