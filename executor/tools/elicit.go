package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/executor"
	"agent-intercom/internal/excerpt"
)

// The answer is free text, since none of Grok's options may be right.
const answerForm = `{"type":"object","properties":{"answer":{"type":"string","title":"Answer"}},"required":["answer"]}`

// elicitor is nil unless the client can put a question to its user.
func elicitor(ctx context.Context) func(context.Context, executor.Job, executor.Question) string {
	session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo)
	if !ok || session.GetClientCapabilities().Elicitation == nil {
		return nil
	}
	return elicit
}

func elicit(ctx context.Context, job executor.Job, q executor.Question) string {
	result, err := server.ServerFromContext(ctx).RequestElicitation(ctx, mcp.ElicitationRequest{Params: mcp.ElicitationParams{
		Message:         fmt.Sprintf("Grok (%s) asks: %s", job.Name(), excerpt.Of(q.String(), 4000)),
		RequestedSchema: json.RawMessage(answerForm),
	}})
	if err != nil || result.Action != mcp.ElicitationResponseActionAccept {
		return ""
	}
	form, _ := result.Content.(map[string]any) // mcp-go gives only a map.
	answer, _ := form["answer"].(string)
	return strings.TrimSpace(answer)
}
