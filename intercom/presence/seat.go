package presence

import (
	"path/filepath"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

// Seat is the folder where the server, the hooks and the monitor of one host session meet.
// They start in any order, and only the server knows which peer the session is.
type Seat string

// Owner is what the server tells the hooks and the monitor.
type Owner struct {
	Peer string    `json:"peer"`
	Box  Box       `json:"box"`
	Host host.Kind `json:"host"`
	host.Native
	// GivenName is the name that the user gave the session or its window. It goes to the window's next session once this one is Abandoned.
	GivenName string `json:"givenName,omitempty"`
	Abandoned bool   `json:"abandoned,omitempty"`
	// Closed means that the session's window has closed, though its host keeps the server running for a while.
	Closed bool `json:"closed,omitempty"`
	// ShownAt is when Window began to show the session, in Unix milliseconds.
	ShownAt int64 `json:"shownAt,omitempty"`
	// ConfiguredID and ConfiguredName are the values of the server's variables, which the session's child processes inherit.
	ConfiguredID   string `json:"configuredId,omitempty"`
	ConfiguredName string `json:"configuredName,omitempty"`
}

// Turn is what the hooks tell the server and the monitor.
type Turn = host.Turn

// Ending is how a session's latest turn ended. Times are Unix milliseconds.
type Ending struct {
	BeganAt int64 `json:"beganAt"`
	EndedAt int64 `json:"endedAt"`
	// ByMail is that of the Turn.
	ByMail      bool   `json:"byMail"`
	ClosingText string `json:"closingText"`
	// Error is empty unless the turn failed.
	Error string `json:"error"`
}

// Owner is written by the server.
func (s Seat) Owner() Record[Owner] { return Record[Owner](s.file("owner.json")) }

// Turn is written by the hooks.
func (s Seat) Turn() Record[Turn] { return Record[Turn](s.file("turn.json")) }

// Ending is written by the hooks, before they change Turn.EndedAt. It stands apart from Turn, which every tool call reads.
func (s Seat) Ending() Record[Ending] { return Record[Ending](s.file("ending.json")) }

// Waker is held by the one process that wakes the session by this route.
func (s Seat) Waker(route Route) Lock { return Lock(s.file(string(route) + ".lock")) }

// Route is the first of the routes by which some process is ready to wake a session of this host. It may be empty.
func (s Seat) Route(kind host.Kind) Route {
	for _, route := range hosts.Of(kind).Traits().Routes {
		if s.Waker(route).Held() {
			return route
		}
	}
	return ""
}

// Advice says what the session still needs in order to be woken unattended. A peer without a seat needs nothing.
func (s Seat) Advice() host.Advice {
	if s == "" {
		return host.Advice{}
	}
	owner := s.Owner().Read()
	return hosts.Of(owner.Host).Advice(owner.Native, s.Turn().Read(), s.Route(owner.Host))
}

func (s Seat) file(name string) string { return filepath.Join(string(s), name) }
