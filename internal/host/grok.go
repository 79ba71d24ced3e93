package host

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// GrokSession is a native session and the Grok home that keeps it.
type GrokSession struct{ Home, ID string }

// Summary is what Grok records about a session.
type Summary struct {
	Info           struct{ ID string } `json:"info"`
	GeneratedTitle string              `json:"generated_title"`
	SessionSummary string              `json:"session_summary"`
	Kind           string              `json:"session_kind"`
	Messages       int                 `json:"num_messages"`
}

// Title is the name that Grok shows, be it automatic or from /rename.
func (s Summary) Title() string {
	return cmp.Or(strings.TrimSpace(s.GeneratedTitle), strings.TrimSpace(s.SessionSummary))
}

// SummaryPath finds the session's summary, or returns "". The folder's name cannot be
// computed, since a long working directory is hashed.
func (g GrokSession) SummaryPath() string {
	found, _ := fs.Glob(os.DirFS(g.Home), "sessions/*/"+g.ID+"/summary.json")
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(g.Home, found[0])
}

// ReadSummary is false while the file at path is missing, half written or another session's.
func (g GrokSession) ReadSummary(path string) (summary Summary, ok bool) {
	ok = readJSON(path, &summary) && summary.Info.ID == g.ID
	return summary, ok
}

// tab is a session that a terminal UI has open, or had when it was killed.
type tab struct {
	Session string `json:"session_id"`
	PID     int    `json:"pid"`
}

func (g GrokSession) tabs() (tabs []tab) {
	readJSON(filepath.Join(g.Home, "active_sessions.json"), &tabs)
	return tabs
}

// Window returns the terminal UI that shows the session, if a live one does.
func (g GrokSession) Window() (Process, bool) {
	for _, tab := range g.tabs() {
		if tab.Session == g.ID {
			if process := FindProcess(tab.PID); process.Started != 0 {
				return process, true
			}
		}
	}
	return Process{}, false
}

// Succeeded reports whether a window now shows other sessions and not this one, as after /new.
func (g GrokSession) Succeeded(window Process) bool {
	shown := slices.DeleteFunc(g.tabs(), func(t tab) bool { return t.PID != window.PID })
	return len(shown) > 0 && !slices.Contains(shown, tab{g.ID, window.PID})
}

// SkipsWelcome reports whether a window was opened straight into its session. On the welcome screen
// a woken turn is invisible, and nothing but the command line tells the two apart.
func SkipsWelcome(window Process) bool {
	return hasFlag(window, "--session-id", "-s", "--resume", "-r")
}

// OneShot reports whether a Grok process runs a single prompt and then exits.
func OneShot(grok Process) bool {
	return hasFlag(grok, "--single", "-p", "--prompt-file", "--prompt-json")
}

func hasFlag(grok Process, flags ...string) bool {
	words := commandLine(grok.PID)
	if len(words) == 0 || !strings.Contains(filepath.Base(words[0]), "grok") {
		return false
	}
	if end := slices.Index(words, "--"); end >= 0 {
		words = words[:end]
	}
	return slices.ContainsFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains(flags, name)
	})
}

// TypedInGrok reports whether a prompt with this id came from a person.
func TypedInGrok(promptID string) bool {
	automatic := []string{"notifications-", "interject-fallback-", "task-completed-", "subagent-completed-",
		"workflow-completed-", "goal-", "scheduler-fired-", "plan-resume-"}
	return !slices.ContainsFunc(automatic, func(prefix string) bool { return strings.HasPrefix(promptID, prefix) })
}

func readJSON(path string, into any) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, into) == nil
}
