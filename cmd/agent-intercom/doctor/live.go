package doctor

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/executor/sandbox"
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
	defer store.Close()
	job, err := store.Start(ctx, executor.Request{
		Mode: executor.Execute, Cwd: dir, MaxTurns: 6,
		Prompt: "Create the file ready.txt in this folder, holding the word ready. Do nothing else.",
		Checks: executor.Checks{VerifyCommand: "grep -qi ready ready.txt", FixAttempts: new(0), TimeoutSec: 120},
	})
	if err != nil {
		return name.Fail(show.JobRefusal(err), "")
	}
	id := job.ID
	job, err = store.Wait(ctx, id, executor.Waiter{})
	if err != nil || !job.State.Ended() { // The user has interrupted, or Grok has a question that nobody will answer.
		job, err = store.Cancel(context.WithoutCancel(ctx), id, "")
	}
	if err != nil {
		return name.Fail(show.JobRefusal(err), "")
	}
	if job.State != executor.Completed {
		return name.Fail(liveFailure(job), host.Command("jobs show "+job.Name()))
	}
	where := "in the sandbox"
	if sandbox.Off() {
		where = "without a sandbox"
	}
	return name.OK(fmt.Sprintf("Grok wrote a file %s and verify passed, in %v and %d tokens", where, job.Duration().Round(100*time.Millisecond), job.TotalTokens))
}

// liveFailure leaves out the advice to resume or undo the job, whose folder is gone by the time that it is read.
func liveFailure(job executor.Job) string {
	switch {
	case job.State == executor.Cancelled:
		return "it was interrupted, or Grok asked a question"
	case job.Cause == executor.CauseVerifyFailed:
		return "Grok answered, but did not write the file"
	case strings.Contains(show.JobRemedies[job.Remedy.Kind], "run --resume"):
		return job.Error
	}
	return job.Worded(show.JobRemedies).Error
}
