package doctor

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/executor/worker/grok"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// jobWorker is the host that also does the work of jobs. The checks in this file are made if it is installed.
const jobWorker = host.Grok

func grokLogin(ctx context.Context) check.Finding {
	const name check.Name = "grok login"
	if !grok.Auth(ctx).OK {
		return name.Fail("Grok has no login or key that works; `grok models` says more", "grok login")
	}
	return name.OK("logged in, or has a key")
}

func sandboxStarts(ctx context.Context) check.Finding {
	const name check.Name = "sandbox"
	if _, err := exec.LookPath("git"); err != nil {
		return name.Fail("jobs need git, which is not on PATH", "sudo apt install git")
	}
	if sandbox.SandboxOff() {
		return name.Warn("jobs run with all of your files and the network in reach", "unset MCP_GROK_SANDBOX")
	}
	err := grok.CheckSandbox(ctx)
	if err == nil {
		return name.OK("a contained Grok starts")
	}
	if refusal, ok := errors.AsType[*worker.Failure](err); ok && refusal.Cause == worker.NoSandbox {
		if _, err := exec.LookPath("bwrap"); err != nil && strings.Contains(refusal.Detail, "bwrap") {
			return name.Fail("jobs need bubblewrap, which is not on PATH", "sudo apt install bubblewrap")
		}
		return name.Fail("the system refuses it. "+refusal.Remedy, host.Product+" run --review hello   # shows the system's words")
	}
	return name.Fail("a contained Grok does not start", host.Product+" run --review hello   # shows why")
}
