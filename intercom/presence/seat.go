package presence

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"agent-intercom/internal/host"
)

// Seat is the folder where the server, the hooks and the monitor of one host session meet.
// They start in any order, and only the server knows which peer the session is.
type Seat string

// GrokSeat is the key of a native Grok session's seat.
func GrokSeat(sessionID string) string { return "grok-" + sessionID }

// ClaudeSeat is the key of a Claude process's seat. Its session id changes with /clear.
func ClaudeSeat(claude host.Process) string {
	return fmt.Sprintf("claude-%d-%d", claude.PID, claude.Started)
}

// Owner is what the server tells the others.
type Owner struct {
	Peer    string       `json:"peer"`
	Box     Box          `json:"box"`
	Host    host.Kind    `json:"host"`
	Process host.Process `json:"process"`
	Cwd     string       `json:"cwd"`
	// Headless sessions end with their turn, and a monitor would keep them from it.
	Headless bool             `json:"headless"`
	Grok     host.GrokSession `json:"grok,omitzero"`
	// Window is the terminal UI that last showed the session, if one ever did.
	Window host.Process `json:"window,omitzero"`
	// Prompted means that Grok has recorded a turn.
	Prompted bool `json:"prompted"`
	// NeverAsks means that the session started with rules that let it use the intercom without a dialog.
	NeverAsks bool `json:"neverAsks"`
}

// Turn is what the hooks tell the others.
type Turn struct {
	Session string `json:"session"`
	// Hooked means that the hooks have been loaded since the session started.
	Hooked bool   `json:"hooked"`
	Busy   bool   `json:"busy"`
	Prompt string `json:"prompt"`
	// Woken means that a notice of ours started this turn, or kept it from ending.
	Woken bool `json:"woken"`
	// TypedAt is when a person last started one, in Unix milliseconds.
	TypedAt int64 `json:"typedAt"`
	// Offered means that the monitor has been offered since Prompt.
	Offered bool `json:"offered"`
}

// Owner is written by the server.
func (s Seat) Owner() Record[Owner] { return Record[Owner](filepath.Join(string(s), "owner.json")) }

// Turn is written by the hooks.
func (s Seat) Turn() Record[Turn] { return Record[Turn](filepath.Join(string(s), "turn.json")) }

// Waker is held by the one process that wakes the session by this route.
func (s Seat) Waker(route Route) Lock { return Lock(filepath.Join(string(s), string(route)+".lock")) }

// Seen reports whether a person would see a turn of this Grok session.
func (o Owner) Seen(turn Turn) bool {
	window, open := o.Grok.Window()
	// Without our hooks we never wake an unseen session, so any turn there was typed.
	typed := turn.TypedAt != 0 || !turn.Hooked && o.Prompted
	return open && (typed || host.SkipsWelcome(window))
}

// MayWake reports whether a wake by this route cannot leave a permission dialog open out of
// sight, where the user's next Enter would approve it.
func (o Owner) MayWake(route Route, turn Turn) bool {
	// A monitor was started in a turn, so only a window that has moved on since can hide it.
	mayBeHidden := route == Leader || route == Monitor && o.Window != host.Process{}
	return !mayBeHidden || turn.Hooked && o.NeverAsks || o.Seen(turn)
}

// MonitorOffer asks a Grok session to start its monitor. It is empty where none is wanted.
func (s Seat) MonitorOffer(owner Owner) string {
	if owner.Host != host.Grok || owner.Headless || s.route() != "" {
		return ""
	}
	arguments, _ := json.Marshal(struct { // Strings and a bool always marshal.
		Command     string `json:"command"`
		Description string `json:"description"`
		Persistent  bool   `json:"persistent"`
	}{host.MonitorCommand(owner.Grok.ID), "Intercom inbox", true})
	return "To be woken by mail, call your monitor tool once, unless this monitor already runs: " + string(arguments)
}
