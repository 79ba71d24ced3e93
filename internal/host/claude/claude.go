// Package claude is Claude Code as a host. Unless a comment says otherwise, what it relies on was seen on version 2.1.358.
package claude

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// Kind names Claude Code.
const Kind host.Kind = "claude"

// ToolPrefix starts Claude Code's names for the tools of our server.
const ToolPrefix = "mcp__plugin_" + host.Product + "_" + host.Product + "__"

const sessionVariable = "CLAUDE_CODE_SESSION_ID"

// Host is Claude Code. Its plugin brings its own hooks and monitor, so it needs no set-up.
type Host struct{ host.Generic }

// Traits describes Claude Code.
func (h Host) Traits() host.Traits {
	return host.Traits{
		Kind:            Kind,
		Title:           "Claude Code",
		Client:          "claude-code",
		SessionVariable: sessionVariable,
		ShellVariable:   "CLAUDECODE",
		ResultLimit:     45_000,
		UpFront:         "anthropic/alwaysLoad",
		Guarded:         []string{".claude", ".mcp.json"},
		Routes:          []host.Route{host.Monitor, host.Waiter},
		MovesMail:       true,
		ReadMail:        h.Generic.Traits().ReadMail,
	}
}

// Program is Claude Code's program.
func (Host) Program() check.Program {
	return check.Program{Name: "claude", Path: "claude", Tested: "2.1.358", Install: "npm install -g @anthropic-ai/claude-code"}
}

// Obstacle lets any route wake the session, since it cannot outlive its window.
func (Host) Obstacle(_ host.Native, _ host.Turn, route host.Route) string {
	if route == "" {
		return "its monitor and hooks are not running; use /reload-plugins in that Claude Code"
	}
	return ""
}

// Home is the folder of Claude Code's settings and sessions.
func Home() string { return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(xdg.Home, ".claude")) }

// Seat is the key of a Claude process's seat. The session's id would not do, since /clear changes it.
func Seat(claude host.Process) string { return fmt.Sprintf("claude-%d-%d", claude.PID, claude.Started) }
