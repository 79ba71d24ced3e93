package brokertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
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
	TrustedLocal bool   `json:"trustedLocal,omitempty"`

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

// A shape lists the keys that an object must have and, after the bar, those that it may have.
var (
	frameShapes = map[string]string{
		"register":         "type protocol version session | sessionId scopeId",
		"list":             "type requestId |",
		"presence":         "type | name status",
		"send":             "type to message |",
		"message_received": "type deliveryId |",
		"message_rejected": "type deliveryId code reason |",
		"defer_ask":        "type requestId messageId |",
	}
	partShapes = map[string]string{
		"session":     "cwd model pid startedAt lastActivity | name status runtimeInstanceId",
		"message":     "id timestamp content | replyTo expectsReply",
		"content":     "text | attachments team",
		"attachments": "type name content | language",
	}
)

// checkShape holds each object in value to its shape, letter case included, and wants no null or empty value.
func checkShape(name, shape string, value any) (err error) {
	switch value := value.(type) {
	case nil:
		return fmt.Errorf("%s is null", name)
	case string:
		if value == "" && name != "text" && name != "content" {
			return fmt.Errorf("%s is empty", name)
		}
	case []any:
		for _, item := range value {
			err = errors.Join(err, checkShape(name, shape, item))
		}
	case map[string]any:
		required, optional, _ := strings.Cut(shape, "|")
		for key := range strings.FieldsSeq(required) {
			if _, present := value[key]; !present {
				return fmt.Errorf("%s lacks %s", name, key)
			}
		}
		for key, part := range value {
			if !slices.Contains(strings.Fields(required+optional), key) {
				return fmt.Errorf("%s does not belong in %s", key, name)
			}
			err = errors.Join(err, checkShape(key, partShapes[key], part))
		}
	}
	return err
}

// decode refuses whatever one of the brokers would.
func decode(raw []byte) (f Frame, err error) {
	var tree any
	if err := errors.Join(json.Unmarshal(raw, &f), json.Unmarshal(raw, &tree)); err != nil {
		return f, err
	}
	if !utf8.Valid(raw) || units(f.To) > 512 {
		return f, errors.New("it is not UTF-8, or its address is too long")
	}
	return f, checkShape("the frame", frameShapes[f.Type], tree)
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
