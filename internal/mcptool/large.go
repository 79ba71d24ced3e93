package mcptool

import (
	"context"

	"agent-intercom/internal/excerpt"
)

// largeRequest is the size in bytes from which a call's arguments are kept away from mcp-go.
const largeRequest = 8 << 10

type argumentsKey struct{}

// liftArguments moves the decoded arguments of a large call from its line into its context.
// mcp-go scans a request about ten times, which would be most of the time that such a call takes.
func liftArguments(ctx context.Context, line []byte) (context.Context, []byte) {
	if len(line) < largeRequest {
		return ctx, line
	}
	decoded, _ := parse(line) // What is malformed stays as it is, for mcp-go to answer.
	request, _ := decoded.(map[string]any)
	params, _ := request["params"].(map[string]any)
	arguments, found := params["arguments"].(map[string]any)
	if !found || request["method"] != "tools/call" {
		return ctx, line
	}
	delete(params, "arguments")
	return context.WithValue(ctx, argumentsKey{}, arguments), excerpt.JSON(request)
}
