package brokertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

const maxFrame = 1 << 20

// Frame is any frame, in either direction.
type Frame struct {
	Type       string    `json:"type"`
	Protocol   string    `json:"protocol,omitempty"`
	Version    int       `json:"version,omitempty"`
	RequestID  string    `json:"requestId,omitempty"`
	SessionID  string    `json:"sessionId,omitempty"`
	ScopeID    string    `json:"scopeId,omitempty"`
	Session    *Session  `json:"session,omitempty"`
	Sessions   []Session `json:"sessions,omitempty"`
	Name       string    `json:"name,omitempty"`
	Status     string    `json:"status,omitempty"`
	To         string    `json:"to,omitempty"`
	From       *Session  `json:"from,omitempty"`
	Message    *Message  `json:"message,omitempty"`
	MessageID  string    `json:"messageId,omitempty"`
	DeliveryID string    `json:"deliveryId,omitempty"`
	Accepted   bool      `json:"accepted,omitempty"`
	Code       string    `json:"code,omitempty"`
	Reason     string    `json:"reason,omitempty"`
}

// Session is a registration, or a record of one.
type Session struct {
	ID           string `json:"id,omitempty"`
	Name         string `json:"name,omitempty"`
	Cwd          string `json:"cwd"`
	Model        string `json:"model"`
	Status       string `json:"status,omitempty"`
	PID          int    `json:"pid"`
	StartedAt    int64  `json:"startedAt"`
	LastActivity int64  `json:"lastActivity"`
	Instance     string `json:"runtimeInstanceId,omitempty"`
	Origin       string `json:"origin,omitempty"`

	instance string // as registered, and never shown
}

// Message is mail.
type Message struct {
	ID           string  `json:"id"`
	Timestamp    int64   `json:"timestamp"`
	ReplyTo      string  `json:"replyTo,omitempty"`
	ExpectsReply bool    `json:"expectsReply,omitempty"`
	Content      Content `json:"content"`
}

// Content is what a Message says.
type Content struct {
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Team        string       `json:"team,omitempty"`
}

// Attachment is inline text.
type Attachment struct {
	Type     string `json:"type"`
	Name     string `json:"name"`
	Content  string `json:"content"`
	Language string `json:"language,omitempty"`
}

// checkShape wants each key that the type requires, no other but its optional ones, and no null or empty value.
func checkShape(kind string, raw []byte) error {
	shape, known := map[string]string{
		"register":         "type protocol version session session.cwd session.model session.pid session.startedAt session.lastActivity | sessionId scopeId",
		"list":             "type requestId |",
		"presence":         "type | name status",
		"send":             "type to message message.id message.timestamp message.content message.content.text |",
		"message_received": "type deliveryId |",
		"message_rejected": "type deliveryId code reason |",
		"defer_ask":        "type requestId messageId |",
	}[kind]
	if !known {
		return errors.New("unknown type")
	}
	values := map[string]string{}
	flatten("", raw, values)
	required, optional, _ := strings.Cut(shape, "|")
	for key := range strings.FieldsSeq(required) {
		if values[key] == "" {
			return fmt.Errorf("%s is missing", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] == "null" || values[key] == `""` && key != "message.content.text" {
			return fmt.Errorf("%s is null or empty", key)
		}
		if !strings.Contains(key, ".") && !slices.Contains(strings.Fields(required+optional), key) {
			return fmt.Errorf("%s does not belong", key)
		}
	}
	return nil
}

func flatten(prefix string, raw []byte, values map[string]string) {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) == nil {
		for key, value := range object {
			values[prefix+key] = string(value)
			flatten(prefix+key+".", value, values)
		}
	}
}

func units(text string) int { return len(utf16.Encode([]rune(text))) }

func (s Session) check() error {
	if units(s.Name) > 256 || units(s.Status) > 512 || units(s.Model) > 512 || units(s.Cwd) > 4096 || units(s.Instance) > 256 {
		return errors.New("a field of the session is too long")
	}
	return nil
}

func (m Message) check() error {
	c := m.Content
	if units(m.ID) > 256 || len(c.Text) > 256<<10 || len(c.Attachments) > 16 ||
		!regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_-]{0,31})?$`).MatchString(c.Team) ||
		slices.ContainsFunc(c.Attachments, func(a Attachment) bool {
			return len(a.Content) > 512<<10 || units(a.Name) > 256 || !slices.Contains([]string{"file", "snippet", "context"}, a.Type)
		}) {
		return errors.New("INVALID_MESSAGE")
	}
	return nil
}
