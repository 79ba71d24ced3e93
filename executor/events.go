package executor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"agent-intercom/executor/grok"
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
	Type   EventType   `json:"type"`
	At     int64       `json:"at"` // Unix milliseconds
	Text   string      `json:"text,omitempty"`
	Tool   string      `json:"tool,omitempty"`
	Failed bool        `json:"failed,omitempty"`
	Usage  *grok.Usage `json:"usage,omitempty"`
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

func fromGrok(e grok.Event) Event {
	event := Event{Type: StepEvent, Text: e.Text, Tool: e.Tool, Failed: e.Failed, Usage: e.Usage}
	switch e.Kind {
	case grok.Text:
		event.Type = TextEvent
	case grok.Thought:
		event.Type = ThoughtEvent
	case grok.ToolCall:
		event.Type = ToolCallEvent
	case grok.ToolResult:
		event.Type = ToolResultEvent
	case grok.Used:
		event.Type = UsageEvent
	case grok.Retry:
		event.Text = "trying the server again: " + e.Text
	}
	return event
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

// journal keeps a job's events twice: for programs, and as the log that people read.
type journal struct {
	mu          sync.Mutex
	events, log *os.File
	narrator    Narrator
}

func (s *Store) openJournal(job Job) (*journal, error) {
	events, err := appendTo(s.path(job.ID, eventsFile))
	if err != nil {
		return nil, err
	}
	log, err := appendTo(job.LogPath)
	if err != nil {
		events.Close()
		return nil, err
	}
	return &journal{events: events, log: log, narrator: Narrator{To: log}}, nil
}

func (j *journal) add(e Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.At = time.Now().UnixMilli()
	j.narrator.Tell(e)
	_ = json.NewEncoder(j.events).Encode(e) // A job does not stop for its log.
}

func (j *journal) size() int64 {
	size, _ := j.events.Seek(0, io.SeekEnd) // At worst a follower starts from the beginning.
	return size
}

func (j *journal) close() { closeAll([]*os.File{j.events, j.log}) }

// follower reads a job's events as they are added.
type follower struct {
	path   string
	offset int64
	give   func(Event)
}

func (s *Store) follow(job Job, w Waiter) *follower {
	f := &follower{path: s.path(job.ID, eventsFile), give: w.OnEvent}
	if t, err := s.loadTask(job.ID); err == nil && !w.Replay {
		f.offset = t.EventsAsked
	}
	return f
}

func (f *follower) drain() error {
	if f.give == nil {
		return nil
	}
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(f.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // The rest of a line that is being written comes next time.
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the job's events: %w", err)
		}
		f.offset += int64(len(line))
		if e := (Event{}); json.Unmarshal(line, &e) == nil { // A kill can leave half a line.
			f.give(e)
		}
	}
}
