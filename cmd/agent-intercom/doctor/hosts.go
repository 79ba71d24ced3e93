package doctor

import (
	"context"
	"slices"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

// eachHost checks the hosts that are installed. One is enough, so the others are a failure only if there is none.
func eachHost(ctx context.Context) []check.Finding {
	anyInstalled := slices.ContainsFunc(hosts.All(), func(h host.Host) bool { return h.Program().Installed() })
	var checks []check.Func
	for _, h := range hosts.All() {
		program := h.Program()
		name := check.Name(program.Name)
		switch {
		case program.Installed():
			checks = append(checks, check.One(program.Version), hostCheck(h))
			if h.Traits().Kind == jobWorker {
				checks = append(checks, check.One(grokLogin), check.One(sandboxStarts))
			}
		case program.Optional:
		case anyInstalled:
			checks = append(checks, check.Known(name.Warn("not installed", program.Install)))
		default:
			checks = append(checks, check.Known(name.Fail("not installed", program.Install)))
		}
	}
	return check.Together(ctx, checks...)
}

// hostCheck is a host's own check. Where setup can do no more because a file is read-only, it gives the lines to add by hand.
func hostCheck(h host.Host) check.Func {
	return func(ctx context.Context) []check.Finding {
		findings := h.Check(ctx)
		left, _ := h.Install() // The host's check reports a file that cannot be read.
		if len(left) == 0 || slices.ContainsFunc(left, func(change host.Change) bool { return change.ByHand == "" }) {
			return findings
		}
		for i := range findings {
			if findings[i].Fix == host.SetupCommand() {
				findings[i].Fix = left[0].ByHand
			}
		}
		return findings
	}
}
