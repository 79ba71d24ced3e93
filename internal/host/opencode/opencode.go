// Package opencode is OpenCode as a host. What it relies on was seen on versions 1.18.33 and 1.19.5.
//
// OpenCode opens no port and runs no hook commands, so a small JavaScript plugin passes its events to our MCP server over a socket,
// and submits the server's notices. A window has one server for all of its sessions, so the peer is the window.
package opencode

import (
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// Kind names OpenCode.
const Kind host.Kind = "opencode"

// pluginRoute is a notice that the server has the plugin submit.
const pluginRoute host.Route = "plugin"

// The reasons for which a window is not woken.
const (
	noPlugin  = "OpenCode has not loaded our plugin; run `" + host.Product + " setup` and restart it"
	noWindow  = "no OpenCode window is known to show it, as with run, serve or attach, so the mail waits until it calls intercom_pending"
	offScreen = "its OpenCode window shows something else, so the mail waits until the session is on screen again"
)

// Host is OpenCode.
type Host struct{ host.Generic }

// Traits describes OpenCode.
func (h Host) Traits() host.Traits {
	return host.Traits{
		Kind:          Kind,
		Title:         "OpenCode",
		Client:        "opencode",
		ShellVariable: "OPENCODE_PID",
		ResultLimit:   50_000,
		Guarded:       []string{".opencode", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"},
		Routes:        []host.Route{pluginRoute},
		MovesMail:     true,
		ReadMail:      `Call ` + toolPrefix + `intercom_pending with {"mark_read":true}.`,
	}
}

// Program is OpenCode's program.
func (Host) Program() check.Program {
	return check.Program{Name: "opencode", Path: "opencode", Tested: "1.18.33", Install: "npm install -g opencode-ai", Optional: true}
}

// Seen is always true, since a turn is woken only on screen, and a dialog stays with its own session when the user looks elsewhere.
func (Host) Seen(host.Native, host.Turn) bool { return true }

// Obstacle is why the server has found that it cannot wake the window.
func (Host) Obstacle(native host.Native, _ host.Turn, route host.Route) string {
	if route == "" {
		return noPlugin
	}
	return native.Hidden
}
