package grok

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/host"
)

// hookInput is what Grok gives a hook.
type hookInput struct {
	Event        string          `json:"hookEventName"`
	Session      string          `json:"sessionId"`
	Cwd          string          `json:"cwd"`
	Subagent     string          `json:"subagentType"`
	PromptID     string          `json:"promptId"`
	Prompt       string          `json:"prompt"`
	Tool         string          `json:"toolName"`
	CallID       string          `json:"toolUseId"`
	ToolInput    json.RawMessage `json:"toolInput"`
	Transcript   string          `json:"transcriptPath"`
	Reason       string          `json:"reason"`
	Continued    bool            `json:"stopHookActive"`
	LastMessage  string          `json:"lastAssistantMessage"`
	Error        string          `json:"error"`
	ErrorDetails string          `json:"errorDetails"`
	Notification string          `json:"notificationType"`
}

// hookEvents are the events that we ask for.
func hookEvents() []host.HookEntry {
	return []host.HookEntry{{Event: "SessionStart"}, {Event: "UserPromptSubmit"}, {Event: "PreToolUse"}, {Event: "PostToolUse"},
		{Event: "PostToolUseFailure"}, {Event: "Stop"}, {Event: "StopFailure"}, {Event: "SessionEnd"}, {Event: "StopCancelled"},
		{Event: "Notification", Matcher: "permission_prompt|elicitation_dialog"}, {Event: "PostCompact"}}
}

// Decode reads a hook's input.
func (Host) Decode(input []byte) (host.Event, error) {
	var in hookInput
	if err := json.Unmarshal(input, &in); err != nil {
		return host.Event{}, err
	}
	if in.Session == "" {
		return host.Event{}, errors.New("the event is not Grok's")
	}
	event := host.Event{Name: eventName(in.Event), Seat: Seat(in.Session), Session: in.Session, Prompt: in.PromptID,
		Subagent: in.Subagent != "", Continued: in.Continued}
	if event.Subagent {
		event.Seat = Seat(cmp.Or(parentOf(in.Session), in.Session))
	}
	switch event.Name {
	case "SessionStart":
		event.Kind = host.SessionStarted
	case "PostCompact":
		event.Kind = host.Compacted
	case "UserPromptSubmit":
		event.Kind, event.Text, event.Typed = host.PromptSubmitted, in.Prompt, typed(in.PromptID)
	case "PreToolUse":
		event.Kind, event.Tool = host.BeforeTool, in.tool()
	case "PostToolUse", "PostToolUseFailure":
		event.Kind, event.Tool = host.AfterTool, in.tool()
		event.Tool.Failed = event.Name == "PostToolUseFailure"
	case "Notification":
		event.Dialog = map[string]host.Dialog{"permission_prompt": host.PermissionDialog, "elicitation_dialog": host.QuestionDialog}[in.Notification]
		if event.Dialog != "" {
			event.Kind = host.DialogOpened
		}
	case "Stop":
		event.Kind, event.Text = host.TurnEnding, in.LastMessage
		event.Typed = !typed(in.PromptID) && interjected(filepath.Dir(in.Transcript))
		if in.Reason != "" && in.Reason != "end_turn" { // Grok reports one more Stop when the session closes.
			event.Kind = host.SessionEnded
		}
	case "StopFailure":
		event.Kind, event.Text = host.TurnFailed, cmp.Or(in.ErrorDetails, in.LastMessage, in.Error)
	case "StopCancelled":
		event.Kind, event.Text = host.TurnInterrupted, in.LastMessage
	case "SessionEnd":
		event.Kind = host.SessionEnded
	}
	return event, nil
}

// eventName spells an event as hooks files and hook output do: post_tool_use becomes PostToolUse.
func eventName(snake string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(snake, "_") {
		if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return name.String()
}

// typed reports whether the prompt with this id came from a person.
func typed(promptID string) bool {
	automatic := []string{"notifications-", "interject-fallback-", "task-completed-", "subagent-completed-",
		"workflow-completed-", "goal-", "scheduler-fired-", "plan-resume-"}
	return !slices.ContainsFunc(automatic, func(prefix string) bool { return strings.HasPrefix(promptID, prefix) })
}

type hookOutput struct {
	Decision string      `json:"decision,omitempty"`
	Reason   string      `json:"reason,omitempty"`
	Specific hookContext `json:"hookSpecificOutput,omitzero"`
}

type hookContext struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// Encode writes a hook's output. It approves nothing, since the allow rules do that.
func (Host) Encode(event host.Event, decision host.Decision) []byte {
	var out hookOutput
	switch {
	case decision.Refuse != "":
		out = hookOutput{Decision: "deny", Reason: decision.Refuse}
	case decision.Say == "", event.Kind != host.AfterTool && event.Kind != host.TurnEnding: // Elsewhere Grok ignores the text.
		return nil
	case event.Kind == host.TurnEnding: // As context, Grok would show the text as the user's words.
		out = hookOutput{Decision: "block", Reason: decision.Say}
	default:
		out = hookOutput{Specific: hookContext{event.Name, decision.Say}}
	}
	data, _ := json.Marshal(out) // Strings always marshal.
	return data
}
