package mcptool

import (
	"context"

	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/internal/host"
)

// Client is the name that the calling program gave itself.
func Client(ctx context.Context) string {
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return session.GetClientInfo().Name
	}
	return ""
}

// Host is the kind of program that is calling.
func Host(ctx context.Context) host.Kind { return host.FromClient(Client(ctx)) }

// Limit is the size in bytes that the result of this call must fit.
func Limit(ctx context.Context) int { return Host(ctx).ResultLimit() }

type closedKey struct{}

// Closed reports whether the client has gone or the server was told to stop. A call whose
// context ended while Closed is false was cancelled on purpose.
func Closed(ctx context.Context) bool {
	closed, ok := ctx.Value(closedKey{}).(func() bool)
	return ok && closed()
}
