package grok

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/host"
)

// Seen is true while a live window lists the session, and that window has left the welcome screen.
func (Host) Seen(native host.Native, turn host.Turn) bool {
	window, open := Window(native.Home, native.ID)
	// Without our hooks we never wake an unseen session, so any turn there was typed.
	typed := turn.TypedAt != 0 || !turn.Hooked && native.Prompted
	return open && (typed || skipsWelcome(window))
}

// Obstacle bars a wake that could leave a permission dialog open out of sight, where the user's next Enter would approve it.
func (h Host) Obstacle(native host.Native, turn host.Turn, route host.Route) string {
	if route == "" {
		return "its monitor is not running; prompt it once in Grok, or open it with `" + host.Command("grok") + "`"
	}
	// A monitor was started in a turn, so only a window that has moved on since can hide it.
	mayBeHidden := route == host.Leader || native.HasWindow()
	guarded := turn.Hooked && native.NeverAsks
	if !mayBeHidden || guarded || h.Seen(native, turn) {
		return ""
	}
	return "nobody can see that Grok session, and its guard hook or allow rules are missing; type a prompt there, or run `" +
		host.SetupCommand() + "` and restart it"
}

// Advice asks for the monitor, which Grok does not start for a plugin, and for the hooks and rules of `setup`.
func (Host) Advice(native host.Native, turn host.Turn, route host.Route) (advice host.Advice) {
	if route == "" && !native.Headless {
		arguments, _ := json.Marshal(struct { // Strings and a bool always marshal.
			Command     string `json:"command"`
			Description string `json:"description"`
			Persistent  bool   `json:"persistent"`
		}{commandWord(host.Program(host.WakeProgram)) + " monitor " + host.ShellWord(native.ID), "Intercom inbox", true})
		advice.Monitor = "To be woken by mail, call your monitor tool once, unless this monitor already runs: " + string(arguments)
	}
	if !native.NeverAsks || !turn.Hooked {
		advice.Setup = "For unattended wake, the user runs this once and restarts Grok: " + host.SetupCommand()
		_, err := os.Stat(hooksPath())
		advice.NeverSetUp = err != nil && !native.Headless
	}
	return advice
}

// commandWord avoids quotes where it can, because Grok matches no rule to a quoted program.
func commandWord(path string) string {
	if rest, inHome := strings.CutPrefix(path, xdg.Home+"/"); inHome && host.ShellWord(path) != path {
		return "~/" + host.ShellWord(rest)
	}
	return host.ShellWord(path)
}
