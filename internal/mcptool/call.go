package mcptool

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

// Client is the name that the calling program gave itself.
func Client(ctx context.Context) string {
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return session.GetClientInfo().Name
	}
	return ""
}

// Host describes the program that is calling.
func Host(ctx context.Context) host.Traits { return hosts.ForClient(Client(ctx)).Traits() }

type requestKey struct{}

// Call is the name of the tool that is being called, and the _meta of the call.
func Call(ctx context.Context) (tool string, meta json.RawMessage) {
	params, _ := ctx.Value(requestKey{}).(mcp.CallToolParams)
	return params.Name, excerpt.JSON(params.Meta)
}

// Limit is the size in bytes that the result of this call must fit.
func Limit(ctx context.Context) int { return Host(ctx).ResultLimit }

type closedKey struct{}

// Closed reports whether the client has gone or the server was told to stop. A call whose
// context ended while Closed is false was cancelled on purpose.
func Closed(ctx context.Context) bool {
	closed, ok := ctx.Value(closedKey{}).(func() bool)
	return ok && closed()
}
