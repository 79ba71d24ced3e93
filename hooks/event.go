package hooks

import (
	"cmp"
	"encoding/json"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// event is a hook's input. Grok writes camelCase and copies only some keys to Claude's snake_case.
type event struct {
	GrokName   string `json:"hookEventName"`
	ClaudeName string `json:"hook_event_name"`

	GrokSession   string `json:"sessionId"`
	ClaudeSession string `json:"session_id"`

	GrokTool   string `json:"toolName"`
	ClaudeTool string `json:"tool_name"`

	GrokSubagent   string `json:"subagentType"`
	ClaudeSubagent string `json:"agent_id"`

	Source string `json:"source"`
	Reason string `json:"reason"`
	Prompt string `json:"prompt"`

	// The rest is read only from Grok.
	PromptID  string          `json:"promptId"`
	Continued bool            `json:"stopHookActive"`
	ToolInput json.RawMessage `json:"toolInput"`
}

func (e *event) fromGrok() bool { return e.GrokSession != "" }

func (e *event) inSubagent() bool { return e.GrokSubagent+e.ClaudeSubagent != "" }

// name is the event's name as Claude spells it.
func (e *event) name() string {
	var name strings.Builder
	for word := range strings.SplitSeq(cmp.Or(e.ClaudeName, e.GrokName), "_") {
		if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return name.String()
}

// intercomTool is what follows intercom_ in the tool's name, if it is one of ours.
func (e *event) intercomTool() (string, bool) {
	if e.fromGrok() {
		return strings.CutPrefix(e.GrokTool, host.GrokToolPrefix)
	}
	return strings.CutPrefix(e.ClaudeTool, host.ClaudeToolPrefix)
}

func (e *event) typed() bool {
	if e.fromGrok() {
		return host.TypedInGrok(e.PromptID)
	}
	return host.TypedInClaude(e.Prompt)
}

func (e *event) seat(root presence.Root) (presence.Seat, bool) {
	if e.fromGrok() {
		return root.Seat(presence.GrokSeat(e.GrokSession)), true
	}
	claude := host.ClaudeProcess()
	return root.Seat(presence.ClaudeSeat(claude)), claude.Started != 0
}

// output is a hook's answer. The zero value is not printed.
type output struct {
	Decision string   `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Specific specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event      string `json:"hookEventName"`
	Context    string `json:"additionalContext,omitempty"`
	Permission string `json:"permissionDecision,omitempty"`
	Reason     string `json:"permissionDecisionReason,omitempty"`
}

// say puts text before the model. At Stop it also keeps the turn going.
func (e *event) say(text string) output {
	switch {
	case text == "":
		return output{}
	case e.fromGrok() && e.name() == "Stop": // As context, Grok would show it as the user's words.
		return output{Decision: "block", Reason: text}
	}
	return output{Specific: specific{Event: e.name(), Context: text}}
}

func (e *event) deny(reason string) output {
	if e.fromGrok() {
		return output{Decision: "deny", Reason: presence.Automated + reason}
	}
	return output{Specific: specific{Event: e.name(), Permission: "deny", Reason: presence.Automated + reason}}
}
