package worker

import "agent-intercom/executor/remedy"

// EventKind says what an Event reports.
type EventKind string

// The kinds of event.
const (
	Text       EventKind = "text"        // a piece of a message, as the model wrote it
	Thought    EventKind = "thought"     // a piece of reasoning
	ToolCall   EventKind = "tool_call"   // Text is its main argument, on one line
	ToolResult EventKind = "tool_result" // Text is the start of the result, on one line
	Used       EventKind = "usage"       // one model call has ended
	Retry      EventKind = "retry"       // the worker is trying the server again
	Silence    EventKind = "silence"     // the model has sent nothing for a long time
)

// Event is something that happened in a turn.
type Event struct {
	Kind   EventKind `json:"type"`
	Text   string    `json:"text,omitempty"`
	Tool   string    `json:"tool,omitempty"`
	Failed bool      `json:"failed,omitempty"`
	Usage  *Usage    `json:"usage,omitempty"`
}

// Turn is what came of a prompt.
type Turn struct {
	Message string // the closing message; of a very long one, the start and the end
	Usage   Usage
	Limit   string // if a command failed in a way that looks like a limit of the sandbox: which, and how to lift it
	// LimitRemedy follows Limit, in the words of each interface.
	LimitRemedy remedy.Remedy
}

// Usage counts model calls and their tokens.
type Usage struct {
	NumTurns     int `json:"numTurns"`
	InputTokens  int `json:"inputTokens"`
	OutputTokens int `json:"outputTokens"`
	TotalTokens  int `json:"totalTokens"`
}

// Plus is the sum of two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.NumTurns + v.NumTurns, u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens, u.TotalTokens + v.TotalTokens}
}

// Question is one of the questions in a call of ask_user_question.
type Question struct {
	Text        string   `json:"question"`
	Options     []Option `json:"options,omitempty"`
	MultiSelect bool     `json:"multiSelect,omitempty"`
}

// Option is a suggested answer. Any text will do as well.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}
