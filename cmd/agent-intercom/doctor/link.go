package doctor

import (
	"context"
	"fmt"

	"agent-intercom/intercom/nats"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// link finds nothing on a machine that is not linked.
func link(ctx context.Context) []check.Finding {
	const name check.Name = "link"
	folder := nats.In(host.StateDir())
	if !folder.Linked() {
		return nil
	}
	known, err := folder.Read()
	if err != nil {
		return []check.Finding{name.Fail(err.Error(), host.Product+" unlink")}
	}
	status, err := folder.Examine(ctx)
	if err != nil {
		return []check.Finding{name.Fail(err.Error(), "see that the server runs and can be reached; if this machine is revoked, link it with a new invite")}
	}
	return []check.Finding{name.OK(fmt.Sprintf("%s at %s; a round trip to its disk takes %.1f ms; other machines online: %d",
		known.Machine, known.Address(), status.RoundTrip.Seconds()*1000, len(status.Online)))}
}
