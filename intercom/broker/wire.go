package broker

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf16"

	"agent-intercom/intercom"
	"agent-intercom/internal/frame"
)

// The protocol's names and limits. Sizes are in bytes, and lengths in UTF-16 units.
const (
	protocol = "pi-intercom"
	version  = 4

	maxFrame = 1 << 20
	// maxEnvelope is kept free in a frame: 16 KiB for what the broker adds about the sender, and the rest for ids.
	maxEnvelope = 20 << 10
	maxText     = 256 << 10
	maxSessions = 128

	nameLength   = 256 // also of an id
	statusLength = 512 // also of a model
	cwdLength    = 4096
)

// request is a frame to the broker. Brokers and their clients refuse a null, an empty id or a key that they do not know.
type request struct {
	Type       string   `json:"type"`
	Protocol   string   `json:"protocol,omitempty"`
	Version    int      `json:"version,omitempty"`
	SessionID  string   `json:"sessionId,omitempty"`
	ScopeID    string   `json:"scopeId,omitempty"`
	Session    *session `json:"session,omitempty"`
	Name       string   `json:"name,omitempty"`
	Status     string   `json:"status,omitempty"`
	RequestID  string   `json:"requestId,omitempty"`
	To         string   `json:"to,omitempty"`
	Message    *message `json:"message,omitempty"`
	MessageID  string   `json:"messageId,omitempty"`
	DeliveryID string   `json:"deliveryId,omitempty"`
	Code       string   `json:"code,omitempty"`
	Reason     string   `json:"reason,omitempty"`
}

// event is a frame from the broker.
type event struct {
	Type       string        `json:"type"`
	Sessions   list[session] `json:"sessions"`
	Session    session       `json:"session"`
	SessionID  string        `json:"sessionId"`
	From       session       `json:"from"`
	Message    message       `json:"message"`
	MessageID  string        `json:"messageId"`
	DeliveryID string        `json:"deliveryId"`
	Accepted   bool          `json:"accepted"`
	Code       string        `json:"code"`

	// misshapen means that a field had the wrong type, and was left out.
	misshapen bool
}

// Numbers are floats, as they are to the programs that write them.
type session struct {
	ID           string  `json:"id,omitempty"`
	Name         string  `json:"name,omitempty"`
	Cwd          string  `json:"cwd"`
	Model        string  `json:"model"`
	Status       string  `json:"status,omitempty"`
	PID          float64 `json:"pid"`
	StartedAt    float64 `json:"startedAt"`
	LastActivity float64 `json:"lastActivity"`
	Instance     string  `json:"runtimeInstanceId,omitempty"`
}

// clipped is the session's record within the protocol's lengths.
func (s session) clipped() session {
	s.Name, s.Cwd, s.Instance = clip(s.Name, nameLength), clip(s.Cwd, cwdLength), ""
	s.Model, s.Status = clip(s.Model, statusLength), clip(s.Status, statusLength)
	return s
}

func (s session) peer() intercom.BrokerPeer {
	return intercom.BrokerPeer{ID: s.ID, Name: s.Name, Cwd: s.Cwd, Model: s.Model, Status: s.Status,
		PID: int(s.PID), StartedAt: int64(s.StartedAt), ActiveAt: int64(s.LastActivity)}
}

type message struct {
	ID           string  `json:"id"`
	Timestamp    float64 `json:"timestamp"`
	ReplyTo      string  `json:"replyTo,omitempty"`
	ExpectsReply bool    `json:"expectsReply,omitempty"`
	Content      content `json:"content"`
}

type content struct {
	Text        string                    `json:"text"`
	Attachments list[intercom.Attachment] `json:"attachments,omitempty"`
	Team        string                    `json:"team,omitempty"`
}

// list keeps the first maxSessions items of an array, which is more than a real broker sends.
// Without the limit, each three bytes of a frame could take a hundred in memory.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	*l = nil
	var items [maxSessions]*T
	err := json.Unmarshal(data, &items)
	for _, item := range items {
		if item != nil {
			*l = append(*l, *item)
		}
	}
	return err
}

// readEvent allows for a frame past the limit, since the broker does not measure what it forwards.
func readEvent(r io.Reader) (e event, err error) {
	err = frame.Read(r, 2*maxFrame, &e)
	_, e.misshapen = errors.AsType[*json.UnmarshalTypeError](err)
	if e.misshapen {
		return e, nil
	}
	return e, err
}

// clip returns the start of text, of at most length UTF-16 units.
func clip(text string, length int) string {
	for i, r := range text {
		length -= utf16.RuneLen(r)
		if length < 0 {
			return strings.Clone(text[:i]) // So that the rest can be freed.
		}
	}
	return text
}

func isID(id string) bool { return id != "" && id == clip(id, nameLength) }
