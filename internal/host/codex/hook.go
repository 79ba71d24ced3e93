package codex

import (
	"encoding/json"
	"errors"
	"strings"

	"agent-intercom/internal/host"
)

// toolPrefix starts Codex's names for the tools of our server.
const toolPrefix = "mcp__agent_intercom__"

// hookEvents are the events that setup asks for. The last three serve only a thread that runs outside the daemon.
var hookEvents = []host.HookEntry{
	{Event: "SessionStart", Matcher: "compact"},
	{Event: "PreToolUse"},
	{Event: "PostToolUse"},
	{Event: "UserPromptSubmit"},
	{Event: "PermissionRequest"},
	{Event: "Stop"},
	{Event: "Interrupt", Timeout: 3}, // Codex warns at every start of a longer one.
}

// hookInput is what Codex gives a hook.
type hookInput struct {
	Event       string          `json:"hook_event_name"`
	Session     string          `json:"session_id"`
	Cwd         string          `json:"cwd"`
	Subagent    string          `json:"agent_id"`
	Source      string          `json:"source"`
	Prompt      string          `json:"prompt"`
	Tool        string          `json:"tool_name"`
	CallID      string          `json:"tool_use_id"`
	ToolInput   json.RawMessage `json:"tool_input"`
	Continued   bool            `json:"stop_hook_active"`
	LastMessage string          `json:"last_assistant_message"`
}

// Decode reads a hook's input.
func (Host) Decode(input []byte) (host.Event, error) {
	var in hookInput
	if err := json.Unmarshal(input, &in); err != nil {
		return host.Event{}, err
	}
	if in.Session == "" || !host.IsToken(in.Session) {
		return host.Event{}, errors.New("the event names no Codex thread")
	}
	event := host.Event{Name: in.Event, Seat: seat(in.Session), Session: in.Session, Subagent: in.Subagent != "", Continued: in.Continued}
	switch in.Event {
	case "SessionStart":
		if in.Source == "compact" {
			event.Kind = host.Compacted
		}
	case "UserPromptSubmit":
		event.Kind, event.Text, event.Typed = host.PromptSubmitted, in.Prompt, true
	case "PreToolUse":
		event.Kind, event.Tool = host.BeforeTool, in.tool()
	case "PostToolUse":
		event.Kind, event.Tool = host.AfterTool, in.tool()
	case "PermissionRequest":
		event.Kind, event.Dialog = host.DialogOpened, host.PermissionDialog
	case "Stop":
		event.Kind, event.Text = host.TurnEnding, in.LastMessage
	case "Interrupt":
		event.Kind = host.TurnInterrupted
	}
	return event, nil
}

func (in hookInput) tool() host.Tool {
	tool := host.Tool{Name: in.Tool, CallID: in.CallID}
	if ours, found := strings.CutPrefix(in.Tool, toolPrefix); found {
		tool.Ours = ours
		return tool
	}
	var input struct{ Command string }
	_ = json.Unmarshal(in.ToolInput, &input) // Any other input holds no patch.
	switch in.Tool {
	case "apply_patch":
		tool.Writes = host.PatchPaths(in.Cwd, input.Command)
	case "Bash":
		tool.Writes = patchedByCommand(in.Cwd, input.Command)
		tool.EndUnreported = len(tool.Writes) > 0
	}
	return tool
}

// patchedByCommand finds the files of `apply_patch <<END`, which may follow `cd FOLDER &&`. That is how a model edits
// if it is not offered the tool. Codex carries such a command out itself, and gives it no PostToolUse.
func patchedByCommand(cwd, command string) []string {
	command = strings.TrimSpace(command)
	if rest, changesFolder := strings.CutPrefix(command, "cd "); changesFolder {
		folder, next, _ := strings.Cut(rest, "&&")
		cwd, command = host.Absolute(cwd, strings.Trim(folder, ` "'`)), strings.TrimSpace(next)
	}
	if !strings.HasPrefix(command, "apply_patch") && !strings.HasPrefix(command, "applypatch") {
		return nil
	}
	return host.PatchPaths(cwd, command)
}

// Encode writes a hook's output. A hook cannot approve a call in Codex, and the intercom's tools need no approval there.
func (Host) Encode(event host.Event, decision host.Decision) []byte {
	type specific struct {
		Event      string `json:"hookEventName"`
		Context    string `json:"additionalContext,omitempty"`
		Permission string `json:"permissionDecision,omitempty"`
		Reason     string `json:"permissionDecisionReason,omitempty"`
	}
	var out struct {
		Decision string   `json:"decision,omitempty"`
		Reason   string   `json:"reason,omitempty"`
		Specific specific `json:"hookSpecificOutput,omitzero"`
	}
	switch {
	case decision.Refuse != "":
		out.Specific = specific{Event: event.Name, Permission: "deny", Reason: decision.Refuse}
	case decision.Say == "":
		return nil
	case event.Kind == host.TurnEnding:
		out.Decision, out.Reason = "block", decision.Say
	case event.Name == "": // The event came from the daemon, so there is no hook to answer.
		return nil
	default:
		out.Specific = specific{Event: event.Name, Context: decision.Say}
	}
	data, _ := json.Marshal(out) // Strings always marshal.
	return data
}
