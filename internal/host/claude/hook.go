package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"

	"agent-intercom/internal/host"
)

// hookInput is what Claude Code gives a hook.
type hookInput struct {
	Event        string          `json:"hook_event_name"`
	Session      string          `json:"session_id"`
	Cwd          string          `json:"cwd"`
	Subagent     string          `json:"agent_id"`
	Source       string          `json:"source"`
	Mode         string          `json:"permission_mode"`
	Prompt       string          `json:"prompt"`
	Tool         string          `json:"tool_name"`
	CallID       string          `json:"tool_use_id"`
	ToolInput    json.RawMessage `json:"tool_input"`
	Continued    bool            `json:"stop_hook_active"`
	LastMessage  string          `json:"last_assistant_message"`
	Error        string          `json:"error"`
	ErrorDetails string          `json:"error_details"`
}

// HooksFile is the content of the plugin's hooks file.
func HooksFile() []byte {
	return host.HooksFile("hook --host claude", []host.HookEntry{
		{Event: "SessionStart"},
		{Event: "UserPromptSubmit"},
		{Event: "PreToolUse"},
		{Event: "PermissionRequest"},
		{Event: "PostToolUse"},
		{Event: "PostToolUseFailure"},
		{Event: "Stop"},
		{Event: "StopFailure"},
		{Event: "SessionEnd"},
	})
}

// Parent is the Claude that started this helper.
func (Host) Parent() (string, host.Process, error) {
	claude, err := parent()
	if err == nil && headless(claude) {
		err = host.ErrHeadless
	}
	return Seat(claude), claude, err
}

// parent is the Claude that CLAUDE_PID names, which Claude sets for its hooks and monitors.
func parent() (host.Process, error) {
	pid, _ := strconv.Atoi(os.Getenv("CLAUDE_PID"))
	claude := host.FindProcess(pid)
	if claude.Started == 0 {
		return claude, errors.New("CLAUDE_PID names no running Claude Code")
	}
	return claude, nil
}

// Decode reads a hook's input.
func (Host) Decode(input []byte) (host.Event, error) {
	var in hookInput
	if err := json.Unmarshal(input, &in); err != nil {
		return host.Event{}, err
	}
	// Other hosts load Claude's plugins too. One that was started from Claude's shell has inherited its variables, but has its own session.
	if in.Session != cmp.Or(os.Getenv(sessionVariable), in.Session) {
		return host.Event{}, errors.New("the event is not from the Claude Code that CLAUDE_PID names")
	}
	claude, err := parent()
	if err != nil {
		return host.Event{}, err
	}
	event := host.Event{Name: in.Event, Seat: Seat(claude), Session: in.Session, Subagent: in.Subagent != "", Continued: in.Continued}
	event.MailAsks = in.Mode == "plan" // There Claude asks for a tool that is not read-only, although a hook has approved it.
	switch in.Event {
	case "SessionStart":
		event.Kind = host.SessionStarted
		event.MailAsks = in.Source == "startup" && startMode(claude, in.Cwd) == "plan" // This event does not name the mode.
		if in.Source == "compact" {
			event.Kind = host.Compacted
		}
	case "UserPromptSubmit":
		event.Kind, event.Text = host.PromptSubmitted, in.Prompt
		event.Typed = !strings.HasPrefix(in.Prompt, "<task-notification>") // Every wake is submitted as a prompt too.
	case "PreToolUse":
		event.Kind, event.Tool = host.BeforeTool, in.tool()
	case "PermissionRequest":
		event.Kind, event.Tool, event.Dialog = host.DialogOpened, in.tool(), host.PermissionDialog
		if in.Tool == "AskUserQuestion" || in.Tool == "ExitPlanMode" {
			event.Dialog = host.QuestionDialog
		}
	case "PostToolUse", "PostToolUseFailure":
		event.Kind, event.Tool = host.AfterTool, in.tool()
		event.Tool.Failed = in.Event == "PostToolUseFailure"
	case "Stop":
		event.Kind, event.Text = host.TurnEnding, in.LastMessage
	case "StopFailure":
		event.Kind, event.Text = host.TurnFailed, cmp.Or(in.LastMessage, in.ErrorDetails, in.Error)
	case "SessionEnd":
		event.Kind = host.SessionEnded
	}
	return event, nil
}

func (in hookInput) tool() host.Tool {
	tool := host.Tool{Name: in.Tool, CallID: in.CallID}
	if ours, found := strings.CutPrefix(in.Tool, ToolPrefix); found {
		tool.Ours = ours
		return tool
	}
	var paths struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
	}
	if json.Unmarshal(in.ToolInput, &paths) != nil || paths.File+paths.Notebook == "" {
		return tool
	}
	files := []string{host.Absolute(in.Cwd, cmp.Or(paths.File, paths.Notebook))}
	switch in.Tool {
	case "Read":
		tool.Reads, tool.ReadOnly = files, true
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		tool.Writes = files
	}
	return tool
}

type hookOutput struct {
	Decision string         `json:"decision,omitempty"`
	Reason   string         `json:"reason,omitempty"`
	Specific specificOutput `json:"hookSpecificOutput"`
}

type specificOutput struct {
	Event      string       `json:"hookEventName"`
	Context    string       `json:"additionalContext,omitempty"`
	Permission string       `json:"permissionDecision,omitempty"`
	Reason     string       `json:"permissionDecisionReason,omitempty"`
	Dialog     dialogAnswer `json:"decision,omitzero"`
	// HidePrompt keeps a refused notice, which is XML, off the screen.
	HidePrompt bool `json:"suppressOriginalPrompt,omitempty"`
}

type dialogAnswer struct {
	Behavior string `json:"behavior"`
	Message  string `json:"message"`
}

// Encode writes a hook's output.
func (Host) Encode(event host.Event, decision host.Decision) []byte {
	out := hookOutput{Specific: specificOutput{Event: event.Name, Context: decision.Say}}
	refused := decision.Refuse != ""
	switch {
	case refused && event.Kind == host.PromptSubmitted:
		out.Decision, out.Reason, out.Specific.HidePrompt = "block", decision.Refuse, true
	case refused && event.Kind == host.DialogOpened:
		out.Specific.Dialog = dialogAnswer{"deny", decision.Refuse}
	case refused:
		out.Specific.Permission, out.Specific.Reason = "deny", decision.Refuse
	case decision.Approve:
		out.Specific.Permission = "allow"
	case decision.Say == "":
		return nil
	}
	data, _ := json.Marshal(out) // Strings always marshal.
	return data
}
