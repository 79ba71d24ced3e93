package grok

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/host"
)

// tab is a session that a terminal UI has open, or had when it was killed.
type tab struct {
	Session string `json:"session_id"`
	PID     int    `json:"pid"`
}

func readTabs(home string) (tabs []tab) {
	host.ReadJSON(filepath.Join(home, "active_sessions.json"), &tabs)
	return tabs
}

// Window returns the terminal UI that shows a session of this Grok home, if a live one does.
func Window(home, sessionID string) (host.Process, bool) {
	for _, tab := range readTabs(home) {
		if tab.Session == sessionID {
			if process := host.FindProcess(tab.PID); process.Started != 0 {
				return process, true
			}
		}
	}
	return host.Process{}, false
}

// movedOn reports whether a session's window now shows other sessions and not this one, as after /new.
func movedOn(native host.Native) bool {
	shown := slices.DeleteFunc(readTabs(native.Home), func(t tab) bool { return t.PID != native.Window.PID })
	return len(shown) > 0 && !slices.Contains(shown, tab{native.ID, native.Window.PID})
}

// skipsWelcome reports whether a window was opened straight into its session. On the welcome screen
// a woken turn is invisible, and nothing but the command line tells the two apart.
func skipsWelcome(window host.Process) bool {
	return hasFlag(window, "--session-id", "-s", "--resume", "-r")
}

// oneShot reports whether a Grok process runs a single prompt and then exits.
func oneShot(grok host.Process) bool {
	return hasFlag(grok, "--single", "-p", "--prompt-file", "--prompt-json")
}

func hasFlag(grok host.Process, flags ...string) bool { return isGrok(grok) && grok.HasFlag(flags...) }

// isGrok also knows the program under its versioned name, such as grok-1.0.41.
func isGrok(process host.Process) bool {
	version, found := strings.CutPrefix(process.Name(), "grok")
	return found && (version == "" || strings.ContainsAny(version, "0123456789"))
}

// hostProcess is the Grok that started this server, perhaps through a wrapper.
func hostProcess() host.Process {
	for process := range host.Lineage(os.Getppid()) {
		if isGrok(process) {
			return process
		}
	}
	return host.FindProcess(os.Getppid())
}
