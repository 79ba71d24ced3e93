package executor

import (
	"io"
	"strings"

	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

// EventType says what an Event tells.
type EventType string

// The types. Text and thought come in pieces, as the model writes them.
const (
	TextEvent       EventType = "text"
	ThoughtEvent    EventType = "thought"
	ToolCallEvent   EventType = "tool_call"
	ToolResultEvent EventType = "tool_result"
	UsageEvent      EventType = "usage"
	StepEvent       EventType = "step"
	VerifyEvent     EventType = "verify"
	QuestionEvent   EventType = "question"
	AnswerEvent     EventType = "answer"
	CorrectionEvent EventType = "correction"
	EndEvent        EventType = "end"
)

// Event is one thing that a job did.
type Event struct {
	Type   EventType     `json:"type"`
	At     int64         `json:"at"` // Unix milliseconds
	Text   string        `json:"text,omitempty"`
	Tool   string        `json:"tool,omitempty"`
	Failed bool          `json:"failed,omitempty"`
	Usage  *worker.Usage `json:"usage,omitempty"`
}

// Streamed reports whether the event is a piece of a longer text.
func (e Event) Streamed() bool { return e.Type == TextEvent || e.Type == ThoughtEvent }

// Line is the start of the event, on one line.
func (e Event) Line() string { return e.label() + excerpt.Line(e.Text, 180) }

func (e Event) label() string {
	switch e.Type {
	case TextEvent:
		return "[grok] "
	case ToolCallEvent:
		return "[tool] " + excerpt.Line(e.Tool, 100) + " "
	case ToolResultEvent:
		if e.Failed {
			return "[tool failed] "
		}
		return "[tool done] "
	default:
		return "[" + string(e.Type) + "] "
	}
}

// Narrator writes events as lines that are safe to show in a terminal.
type Narrator struct {
	To   io.Writer
	open EventType // the streamed text whose line has not ended
}

// Tell writes one event. Lines after an event's first are indented, so that no text can pose as another event.
func (n *Narrator) Tell(e Event) {
	var line strings.Builder
	if n.open != "" && n.open != e.Type {
		line.WriteString("\n")
		n.open = ""
	}
	indented := strings.ReplaceAll(excerpt.Clean(e.Text), "\n", "\n  ")
	switch {
	case e.Type == UsageEvent:
	case e.Type == ToolCallEvent || e.Type == ToolResultEvent:
		line.WriteString(e.Line() + "\n")
	case !e.Streamed():
		line.WriteString(e.label() + strings.TrimSpace(indented) + "\n")
	case n.open == "":
		line.WriteString(e.label() + indented)
		n.open = e.Type
	default:
		line.WriteString(indented)
	}
	_, _ = io.WriteString(n.To, line.String()) // A job does not stop for its log.
}
