// Package grok is Grok Build as a host. Unless a comment says otherwise, what it relies on was seen on version 1.0.41.
package grok

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Kind names Grok Build.
const Kind host.Kind = "grok"

// ToolPrefix starts Grok's names for the tools of our server.
const ToolPrefix = host.Product + "__"

const sessionVariable = "GROK_SESSION_ID"

// Host is Grok Build.
type Host struct{ host.Generic }

// Traits describes Grok.
func (Host) Traits() host.Traits {
	return host.Traits{
		Kind:            Kind,
		Title:           "Grok Build",
		Client:          "grok",
		SessionVariable: sessionVariable,
		ShellVariable:   "GROK_AGENT",
		ResultLimit:     20_000,
		TextOnly:        true,
		Guarded:         []string{".grok", ".mcp.json"},
		Routes:          []host.Route{host.Leader, host.Monitor},
		// Grok hides MCP tools behind a search, which costs a model request unless the notice spells the call.
		ReadMail:     `Call intercom_pending now, with no search: use_tool with tool_name ` + ToolPrefix + `intercom_pending and tool_input {"mark_read":true}.`,
		Instructions: `A task's end needs no search: use_tool with tool_name ` + ToolPrefix + `intercom_reply and tool_input {"status":"completed","message":"…"}. `,
	}
}

// Home is the folder of Grok's configuration and sessions.
func Home() string { return cmp.Or(os.Getenv("GROK_HOME"), filepath.Join(xdg.Home, ".grok")) }

// Seat is the key of a session's seat.
func Seat(sessionID string) string { return "grok-" + sessionID }

// Executable is the Grok that GROK_BIN names, or else the installed one.
func Executable() string {
	name := cmp.Or(os.Getenv("GROK_BIN"), "grok")
	path, err := exec.LookPath(name)
	missing := err != nil && name == "grok"
	// npm's launcher runs the one in Grok's home, and would unpack it again into every private home.
	launcher := err == nil && strings.HasSuffix(fspath.Resolve(path), "@xai-official/grok/bin/grok")
	if missing || launcher {
		if installed, err := exec.LookPath(filepath.Join(Home(), "bin", "grok")); err == nil {
			return fspath.Resolve(installed)
		}
	}
	if err != nil {
		return name
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return path // A link is not followed, since a version manager goes by the name that it was started under.
}
