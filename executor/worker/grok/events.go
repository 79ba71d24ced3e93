package grok

import (
	"cmp"
	"encoding/json"
	"strings"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

const (
	maxEventLine = 300
	maxMessage   = 256 << 10
)

// notice has the fields that we read of all Grok's notifications.
type notice struct {
	SessionID string `json:"sessionId"`
	Running   string `json:"runningPromptId"`
	Update    update `json:"update"`
}

type update struct {
	Kind    string          `json:"sessionUpdate"`
	Content json.RawMessage `json:"content"` // one block for a message, a list for a tool
	Meta    struct {
		Tools []string `json:"tools"`
	} `json:"_meta"`

	CallID string          `json:"toolCallId"`
	Title  string          `json:"title"`
	Status string          `json:"status"`
	Input  json.RawMessage `json:"rawInput"`
	Output struct {
		ExitCode int `json:"exit_code"`
	} `json:"rawOutput"`

	Usage struct {
		worker.Usage     // of a whole turn
		Input        int `json:"input_tokens"` // of one model call
		Output       int `json:"output_tokens"`
		// Grok counts the input that a cache served or stored apart from the rest here, but not in a turn's total.
		CacheRead    int `json:"cache_read_input_tokens"`
		CacheWritten int `json:"cache_creation_input_tokens"`
	} `json:"usage"`

	RetryState string `json:"type"`
	Reason     string `json:"reason"`

	PromptID   string `json:"prompt_id"`
	StopReason string `json:"stop_reason"`
	Result     string `json:"agent_result"`
}

func (u *update) endsCall() bool { return u.Status == "completed" || u.Status == "failed" }
func (u *update) retries() bool  { return u.RetryState == "retrying" }

func (s *Session) notified(method string, params json.RawMessage) {
	var n notice
	_ = json.Unmarshal(params, &n)        // Some notices give a field another type. The other fields are still filled.
	own := n.SessionID == s.ref.SessionID // The others come from subagents.
	if own && n.Update.Kind == "available_commands_update" && n.Update.Meta.Tools != nil {
		s.toolsAdvertised(n.Update.Meta.Tools)
		return
	}
	var event worker.Event
	s.mu.Lock()
	if t := s.turn; t != nil {
		t.health.note(&n.Update)
		s.answered = s.answered || n.Update.Kind == "response_completed"
		if own && method == "_x.ai/queue/changed" {
			t.running = n.Running
		} else if own {
			event = t.record(&n.Update, s.box.Explain)
		}
	}
	s.mu.Unlock()
	s.tell(event)
}

func (s *Session) tell(event worker.Event) {
	if event.Kind != "" && s.hooks.OnEvent != nil {
		s.hooks.OnEvent(event)
	}
}

func (s *Session) toolsAdvertised(tools []string) {
	s.mu.Lock()
	s.offered = tools
	t := s.turn
	s.mu.Unlock()
	select {
	case s.advertised <- struct{}{}:
	default:
	}
	if err := s.checkTools(); err != nil && t != nil {
		t.abort(err)
	}
}

// record takes note of an update, and returns the event that it amounts to, if any.
func (t *turn) record(u *update, explain func(string) sandbox.Limit) worker.Event {
	switch u.Kind {
	case "agent_message_chunk":
		text := blockText(u.Content)
		t.message.add(text)
		return worker.Event{Kind: worker.Text, Text: text}
	case "agent_thought_chunk":
		return worker.Event{Kind: worker.Thought, Text: blockText(u.Content)}
	case "tool_call":
		t.calls[u.CallID] = u.Title
		return worker.Event{Kind: worker.ToolCall, Tool: u.Title, Text: excerpt.Line(mainArgument(u.Input), maxEventLine)}
	case "tool_call_update":
		if tool, ok := t.calls[u.CallID]; ok && u.endsCall() {
			delete(t.calls, u.CallID)
			text, failed := toolText(u.Content), u.Status == "failed" || u.Output.ExitCode != 0
			if failed {
				if limit := explain(text); limit.Certain {
					t.limit = limit
				}
			}
			return worker.Event{Kind: worker.ToolResult, Tool: tool, Failed: failed, Text: excerpt.Line(text, maxEventLine)}
		}
	case "response_completed":
		t.message.ended = true
		input := u.Usage.Input + u.Usage.CacheRead + u.Usage.CacheWritten
		used := worker.Usage{NumTurns: 1, InputTokens: input, OutputTokens: u.Usage.Output, TotalTokens: input + u.Usage.Output}
		t.openUsage = t.openUsage.Plus(used)
		return worker.Event{Kind: worker.Used, Usage: &used}
	case "turn_completed":
		if u.Usage.NumTurns > 0 {
			t.closedUsage, t.openUsage = t.closedUsage.Plus(u.Usage.Usage), worker.Usage{}
		}
		if u.PromptID == t.running {
			t.running = ""
		}
		if strings.HasPrefix(u.PromptID, "interject-fallback-") {
			t.lateOutcome = outcome(u.StopReason, u.Result)
		}
	case "retry_state":
		if u.retries() {
			t.message.ended = true // The reply starts again.
			return worker.Event{Kind: worker.Retry, Text: excerpt.Line(u.Reason, maxEventLine)}
		}
	}
	return worker.Event{}
}

// message is the text of the model's latest reply that had any.
type message struct {
	text  *excerpt.Buffer
	ended bool
}

func (m *message) add(text string) {
	if m.text == nil || m.ended {
		*m = message{text: excerpt.New(maxMessage)}
	}
	_, _ = m.text.Write([]byte(text))
}

func (m *message) String() string {
	if m.text == nil {
		return ""
	}
	return m.text.String()
}

type textBlock struct {
	Text string `json:"text"`
}

func blockText(content json.RawMessage) string {
	var block textBlock
	_ = json.Unmarshal(content, &block)
	return block.Text
}

func toolText(content json.RawMessage) string {
	var parts []struct {
		Content textBlock `json:"content"`
	}
	_ = json.Unmarshal(content, &parts)
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Content.Text)
	}
	return text.String()
}

// mainArgument picks what a person would want to see of a tool call.
func mainArgument(input json.RawMessage) string {
	var a struct {
		Command   string `json:"command"`
		File      string `json:"file_path"`
		Target    string `json:"target_file"`
		Directory string `json:"target_directory"`
		Pattern   string `json:"pattern"`
		MCPTool   string `json:"tool_name"`
	}
	_ = json.Unmarshal(input, &a)
	return cmp.Or(a.Command, a.File, a.Target, a.Directory, a.Pattern, a.MCPTool, string(input))
}
