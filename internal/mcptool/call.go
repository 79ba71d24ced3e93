package mcptool

import (
	"context"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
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

type progressKey struct{}

type progress struct {
	token mcp.ProgressToken
	count atomic.Int64
}

func withProgress(ctx context.Context, request mcp.CallToolRequest) context.Context {
	if request.Params.Meta == nil || request.Params.Meta.ProgressToken == nil {
		return ctx
	}
	return context.WithValue(ctx, progressKey{}, &progress{token: request.Params.Meta.ProgressToken})
}

// Progress tells the client what the call is doing, if it asked to know. A burst may lose lines.
func Progress(ctx context.Context, message string) {
	if p, ok := ctx.Value(progressKey{}).(*progress); ok {
		params := map[string]any{"progressToken": p.token, "progress": p.count.Add(1), "message": message} // mcp-go takes only a map.
		_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, string(mcp.MethodNotificationProgress), params)
	}
}
