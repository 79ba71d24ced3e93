package doctor

import (
	"context"
	"errors"
	"os/exec"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker/grok"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
	grokhost "agent-intercom/internal/host/grok"
)

// jobWorker is the host that also does the work of jobs. The checks in this file are made if it is installed.
const jobWorker = grokhost.Kind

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
	if sandbox.Off() {
		return name.Warn("jobs run with all of your files and the network in reach", "unset MCP_GROK_SANDBOX")
	}
	err := sandbox.Check(ctx)
	if err == nil {
		return name.OK("it starts, and its limits hold")
	}
	if unavailable, ok := errors.AsType[*sandbox.Unavailable](err); ok {
		return name.Fail(unavailable.Reason, unavailable.Cure)
	}
	return name.Fail("it does not start: "+err.Error(), host.Product+" sandbox -- true")
}
