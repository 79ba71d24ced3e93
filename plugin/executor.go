package plugin

import (
	"context"

	"agent-intercom/executor"
	"agent-intercom/executor/tools"
	"agent-intercom/intercom"
	"agent-intercom/internal/mcptool"
	"agent-intercom/plugin/settings"
)

// offerExecutor adds the executor's tools. caller fails where the server has no intercom address,
// and jobs then run without mail to it.
func offerExecutor(server *mcptool.Server, caller func(context.Context) (*intercom.Session, error)) {
	tools.Offer(server, executor.Open(), func(ctx context.Context) (id, scope string) {
		if session, err := caller(ctx); err == nil {
			if self, err := session.Self(); err == nil {
				return self.ID, self.Scope
			}
		}
		scope, _ = settings.Scope() // A bad one is the intercom's to report.
		return "", scope
	})
}
