package plugin

import (
	"context"

	"agent-intercom/intercom"
	"agent-intercom/internal/mcptool"
)

// offerExecutor adds the executor's tools. caller fails where the server has no intercom address.
func offerExecutor(_ *mcptool.Server, _ func(context.Context) (*intercom.Session, error)) {}
