// Package codex is Codex CLI as a host. What it relies on was seen on versions 0.169.0 and 0.177.4.
//
// A plain `codex` is a window on a shared daemon. The daemon runs each conversation, which Codex calls a thread,
// and starts an MCP server for each. Our server connects back to the daemon to follow and wake its own thread.
package codex

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// Kind names Codex.
const Kind host.Kind = "codex"

// daemonRoute is a notice that the server gives its thread through the daemon.
const daemonRoute host.Route = "daemon"

// The reasons for which a thread is not woken.
const (
	windowGone    = "its Codex window has closed or moved on, so the mail waits; open it again with `codex resume`"
	windowUnknown = "Codex does not say whether a window shows it, so the mail waits until it calls intercom_pending; a plain `codex` in a terminal can be woken"
	noDaemon      = "it runs outside Codex's daemon, as with exec, -c, --profile or --no-daemon, so the mail waits until it calls intercom_pending"
)

// Host is Codex.
type Host struct{ host.Generic }

// Traits describes Codex.
func (h Host) Traits() host.Traits {
	return host.Traits{
		Kind:            Kind,
		Title:           "Codex",
		Client:          "codex-mcp-client",
		SessionVariable: "CODEX_THREAD_ID",
		ShellVariable:   "CODEX_THREAD_ID",
		ResultLimit:     11_500, // For a model that it does not know, Codex cuts at 12,000 bytes, its own heading included.
		TextOnly:        true,
		LongestCall:     300 * time.Second,
		Guarded:         []string{".codex", ".agents"},
		Routes:          []host.Route{daemonRoute},
		ReadMail:        h.Generic.Traits().ReadMail,
		// Codex remembers a server's tools, and then starts a later thread's server only at its first call, too late for a wake.
		// Marking the server as required prevents that too, but then a broken build would keep the session from opening.
		Capabilities: `{"codex/tool-catalog-cache":{"cacheable":false}}`,
	}
}

// Program is Codex's program.
func (Host) Program() check.Program {
	return check.Program{Name: "codex", Path: "codex", Tested: "0.169.0", Install: "npm install -g @openai/codex", Optional: true}
}

// Seen is false only where the window is known to have gone. A thread of which we cannot tell is never woken.
func (Host) Seen(native host.Native, _ host.Turn) bool { return native.Hidden != windowGone }

// home is the folder of Codex's settings and threads.
func home() string { return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(xdg.Home, ".codex")) }

// seat is both the key of a thread's seat and its address.
func seat(threadID string) string { return string(Kind) + "-" + threadID }
