package model

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/codex"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/opencode"
)

// The roles of a Message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool" // the result of a call
)

// Message is one entry of a conversation, in the same shape for every host.
type Message struct {
	Role  string
	Text  string
	Calls []ToolCall // what an Assistant message called
}

// Request is what a host asked of the model.
type Request struct {
	Host     host.Kind
	Session  string // the host's session id
	At       time.Time
	Messages []Message
	Tools    []string // the names of the functions offered
	Side     bool     // for a title, a summary or a suggestion, and no part of the conversation
	Header   http.Header
	Body     []byte

	wantsJSON bool // the reply must fit a schema, as Codex's titles do
}

// New returns the messages that follow the model's last reply.
func (r *Request) New() []Message {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == Assistant {
			return r.Messages[i+1:]
		}
	}
	return r.Messages
}

// NewText joins all that is new, since hosts put reminders and notices before or after a prompt, in any role.
func (r *Request) NewText() string { return join(r.New()) }

// Text joins the whole conversation.
func (r *Request) Text() string { return join(r.Messages) }

// Has reports whether text is in what is new.
func (r *Request) Has(text string) bool { return strings.Contains(r.NewText(), text) }

// Result returns the last tool result since the model's last reply, or "".
func (r *Request) Result() string {
	for _, m := range slices.Backward(r.New()) {
		if m.Role == Tool {
			return m.Text
		}
	}
	return ""
}

// Decode reads the JSON value at the start of Result into v. A host may have added a reminder after it.
func (r *Request) Decode(v any) error {
	return json.NewDecoder(strings.NewReader(r.Result())).Decode(v)
}

// Called returns the tool that the model's last reply called last, or "".
// An MCP tool goes by its own name, without what the host wraps it in.
func (r *Request) Called() string {
	end := len(r.Messages) - len(r.New())
	if end == 0 || len(r.Messages[end-1].Calls) == 0 {
		return ""
	}
	calls := r.Messages[end-1].Calls
	return calls[len(calls)-1].shortName()
}

// Offers reports whether the host offered the function of that name.
func (r *Request) Offers(tool string) bool { return slices.Contains(r.Tools, tool) }

// sender tells from a request's path and headers which host sent it, and for which session.
func sender(req *http.Request) (kind host.Kind, session string) {
	switch {
	case req.URL.Path == "/v1/messages":
		return claude.Kind, req.Header.Get("X-Claude-Code-Session-Id")
	case strings.HasPrefix(req.UserAgent(), "opencode/"):
		return opencode.Kind, req.Header.Get("X-Session-Id")
	case req.Header.Get("X-Codex-Turn-Metadata") != "":
		return codex.Kind, req.Header.Get("Thread-Id")
	default:
		return grok.Kind, req.Header.Get("X-Grok-Session-Id")
	}
}

// isSide knows the side requests of the hosts' pinned versions.
func (r *Request) isSide() bool {
	if r.Host == grok.Kind {
		return r.Offers("session_title") || strings.HasPrefix(r.Header.Get("X-Grok-Req-Id"), "xai-")
	}
	return r.wantsJSON || len(r.Tools) == 0 || r.Has("[SUGGESTION MODE")
}

func join(messages []Message) string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = m.Text
	}
	return strings.Join(texts, "\n")
}
