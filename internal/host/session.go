package host

import (
	"context"
	"encoding/json"
	"errors"
)

// Server is what the MCP server gives a host's session.
type Server struct {
	// Client is the name in MCP's clientInfo.
	Client string
	Cwd    string
	// Report handles an event as a hook would, for a host that tells the server directly. Event.Seat is filled in by the server.
	// A Decision.Say is given only where the host's Encode has output for one, and then counts as delivered.
	Report func(Event) Decision
	// Changed asks for a Look now. Otherwise there is one every half second.
	Changed func()
}

// Session is the host's side of one MCP server. It may also be a VersionSuffixer or a CallChecker.
// Report and Changed must not be called from inside its methods.
type Session interface {
	// Look says who the session is now, given what its hooks have recorded. It must be quick.
	Look(Turn) Identity
	// Waker is how the server itself wakes the session, or nil if it cannot. The server asks each time that it joins.
	Waker() Waker
}

// VersionSuffixer is a Session whose server adds a suffix to its version in serverInfo. The host's list of servers then shows which is ours.
type VersionSuffixer interface{ VersionSuffix() string }

// CallChecker is a Session that sees the _meta of every intercom call before the server looks at it again.
// An error refuses the call.
type CallChecker interface {
	CheckCall(tool string, meta json.RawMessage) error
}

// Identity is who a session is, unless its user has configured something else.
type Identity struct {
	// Seat is the key under which the server, the hooks and the monitor find each other. It is the Seat of the session's events.
	// It is empty while the session is not known yet, and the server then has no address.
	Seat string
	// Address is the session's id on the intercom, and Name its name until it has a Title.
	Address, Name string
	Model         string
	// Title is the name that the host shows. Renamed means that the user chose it.
	Title   string
	Renamed bool
	// Abandoned means that the session's window has moved on to another session, which gets the configured id and name.
	Abandoned bool
	// Closed means that an Abandoned session was the last that its window showed. No other has come to take its name.
	Closed bool
	// Missed is an event that no hook reports, but that the host's files show: the end of a dialog, or an interrupted turn.
	// The server records it.
	Missed Event
	Native
}

// Native is what the server publishes about a session, for the host's Reacher in other processes.
type Native struct {
	// ID is the host's own id for the session, and Home the folder in which the host keeps it.
	ID   string `json:"id,omitempty"`
	Home string `json:"home,omitempty"`
	Cwd  string `json:"cwd"`
	// Process runs the session.
	Process Process `json:"process"`
	// Shared means that Process also runs other windows' sessions, so its variables were not chosen for this one.
	Shared bool `json:"shared,omitempty"`
	// Window is the terminal UI that last showed the session, for a host whose sessions can outlive their window.
	Window Process `json:"window,omitzero"`
	// WindowKey stands in for Window where the host names a window, but not by its process.
	WindowKey string `json:"windowKey,omitempty"`
	// ReportsTurns means that the host tells the server directly when turns and dialogs begin and end. Hooks then leave those alone.
	ReportsTurns bool `json:"reportsTurns,omitempty"`
	// Hidden is for a host that only the server can ask: it says why nobody can see the session now.
	Hidden string `json:"hidden,omitempty"`
	// Caveat tells a sender what may still hold up a session that has been woken.
	Caveat string `json:"caveat,omitempty"`
	// Headless sessions end with their turn, and a monitor would keep them from it.
	Headless bool `json:"headless"`
	// Prompted means that the host has recorded a turn.
	Prompted bool `json:"prompted"`
	// NeverAsks means that the session started with rules that let it use the intercom without a dialog.
	NeverAsks bool `json:"neverAsks"`
}

// SameWindow reports whether two sessions are or were in one window.
func (n Native) SameWindow(other Native) bool {
	return n.HasWindow() && n.Window == other.Window && n.WindowKey == other.WindowKey
}

// HasWindow reports whether the session is known to have had a window that it can outlive.
func (n Native) HasWindow() bool { return n.Window != Process{} || n.WindowKey != "" }

// Turn is what a session's events have shown so far. Times are Unix milliseconds.
type Turn struct {
	// Session is the host's id for the conversation in the latest event.
	Session string `json:"session"`
	// Hooked means that events have been reported since the session started.
	Hooked bool `json:"hooked"`
	Busy   bool `json:"busy"`
	// BeganAt is the start of the latest turn, and EndedAt the end of the latest one that has ended.
	BeganAt int64 `json:"beganAt,omitempty"`
	EndedAt int64 `json:"endedAt,omitempty"`
	// Blocked is the dialog at which the turn has waited for a person since BlockedAt, if any.
	Blocked   Dialog `json:"blocked,omitempty"`
	BlockedAt int64  `json:"blockedAt,omitempty"`
	// SubagentBlocked means that the dialog is a subagent's.
	SubagentBlocked bool `json:"subagentBlocked,omitempty"`
	// MailAsks means that, when last heard of, the session could not read mail without a dialog.
	MailAsks bool `json:"mailAsks,omitempty"`
	// Prompt is the host's id for the present prompt.
	Prompt string `json:"prompt"`
	// Woken means that a notice of ours started this turn, or kept it from ending.
	Woken bool `json:"woken"`
	// ByMail means that the turn began with a notice that its closing text answers an ask, and that nobody has typed since.
	ByMail bool `json:"byMail,omitempty"`
	// AsksBefore is how many asks the session owed when the turn began, and OwedBefore how many asks and tasks.
	AsksBefore int `json:"asksBefore,omitempty"`
	OwedBefore int `json:"owedBefore,omitempty"`
	// Forgot means that the conversation was cleared or compacted, and has not been told since what it owes.
	Forgot bool `json:"forgot,omitempty"`
	// TypedAt is when a person last typed a prompt.
	TypedAt int64 `json:"typedAt"`
	// Offered means that the monitor has been offered since Prompt.
	Offered bool `json:"offered"`
}

// Waker puts a notice before a session's model, whether the session is idle or busy.
type Waker interface {
	Route() Route
	// Wake is tried again after ErrNotSent. After any other error the notice counts as given, since it may have arrived.
	Wake(ctx context.Context, notice string) error
}

// WithLeader is a Host whose sessions any process can wake, given the socket of the background process that runs them.
type WithLeader interface {
	LeaderWaker(socket string, session Native) Waker
}

// ErrNotSent marks a notice that certainly did not arrive.
var ErrNotSent = errors.New("the notice was not sent")
