// Package host defines what we need from a program that runs agent sessions, such as Grok Build or Claude Code.
// Each such program has a package below this one, and a line in package hosts.
//
// The hook program links every host, and starts at every tool call. So a host's package must not import
// the database, MCP or net/http.
package host

import (
	"context"
	"time"
)

// Host is a program that runs agent sessions. A host embeds Generic, and overrides what differs.
type Host interface {
	Traits() Traits
	// Open is called by the MCP server once it knows its client. It must not wait for the host, which is waiting for the server.
	// ctx lasts as long as the server.
	Open(ctx context.Context, server Server) Session
	Hooks
	Reacher
	Installer
}

// Kind names a host. It starts the addresses of that host's sessions, and is the value of --host.
type Kind string

// Other is the kind of any MCP client that we know nothing about.
const Other Kind = "mcp"

// DefaultResultLimit is the Traits.ResultLimit of a client that we know nothing about.
const DefaultResultLimit = 20_000

// Traits are the facts about a host that never change.
type Traits struct {
	Kind Kind
	// Title is the host's name in a sentence, such as "Claude Code".
	Title string
	// Client is how the name in MCP's clientInfo starts.
	Client string
	// SessionVariable is the variable that holds Native.ID in the programs that a session starts.
	SessionVariable string
	// ShellVariable is set in every command that a session runs.
	ShellVariable string
	// ResultLimit is the size in bytes of the largest tool result that reaches the model whole.
	ResultLimit int
	// TextOnly means that the model would be shown a result twice if structuredContent were sent too.
	TextOnly bool
	// Capabilities is the JSON object of the experimental MCP capabilities that the host needs from a server, if any.
	Capabilities string
	// UpFront is the key in a tool's _meta that spares the model a search for the tool, if the host has one.
	UpFront string
	// LongestCall is the time after which the host gives up on a call despite its progress. Zero means never.
	LongestCall time.Duration
	// Guarded names the files and folders in a project that configure the host. A job must not change them.
	Guarded []string
	// Routes are the ways in which an idle session can be woken. A session is listed with the first that it has.
	Routes []Route
	// MovesMail means that one server follows a window from one conversation to the next, so the mail moves to the new address.
	MovesMail bool
	// Instructions follow the server's own.
	Instructions string
	// ReadMail is the end of a notice: the words that make this host's model call intercom_pending.
	ReadMail string
}

// Route is a way in which a session learns of mail.
type Route string

// The routes that wake an idle session. A host may add one of its own.
const (
	Leader  Route = "leader"  // a message through the host's background process
	Monitor Route = "monitor" // a line that `monitor` prints, which the host gives to the model
	Waiter  Route = "waiter"  // the exit of `wait`, which the host runs as a background hook
)

// Reacher says what mail would do to a live session. Any process may ask: a sender, a hook or a monitor.
type Reacher interface {
	// Seen reports whether a person would see a turn of the session. In one that is not seen, a woken turn
	// may only use the intercom and read inside the project.
	Seen(Native, Turn) bool
	// Obstacle says why the session must not be woken by this route, and what would mend that. It is empty if the session may be.
	// For the empty route it says why there is none.
	Obstacle(Native, Turn, Route) string
	// Advice is for the session's own model. The route is the session's present one, and may be empty.
	Advice(Native, Turn, Route) Advice
}

// Advice says what a session still needs in order to be woken unattended.
type Advice struct {
	// Monitor asks the model to start its monitor.
	Monitor string
	// Setup is what the model should ask of its user.
	Setup string
	// NeverSetUp means that `setup` has not been run at all, as after a plugin's bare install. The model is then told Setup unasked.
	NeverSetUp bool
}
