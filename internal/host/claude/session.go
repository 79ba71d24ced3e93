package claude

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agent-intercom/internal/host"
)

// hookLag is how long Claude's record and our hooks may disagree because one of them is a little behind.
const hookLag = time.Second

// session follows the conversation that a Claude process has open.
type session struct {
	identity host.Identity
	// paired means that identity.Process is known to be Claude, and not a wrapper around this server.
	paired bool
}

// record is Claude's own file about a process, which follows /rename, /clear and /resume.
// The file is internal to Claude, so everything must work without it.
type record struct {
	Session    string `json:"sessionId"`
	Name       string `json:"name"`
	NameSource string `json:"nameSource"`
	// Status is busy, waiting, idle, or shell for an idle session with a background command.
	Status      string `json:"status"`
	StatusSince int64  `json:"statusUpdatedAt"`
	WaitingFor  string `json:"waitingFor"`
}

func readRecord(claude host.Process) (found record, ok bool) {
	ok = host.ReadJSON(filepath.Join(Home(), "sessions", strconv.Itoa(claude.PID)+".json"), &found)
	return found, ok
}

// Open takes the server's parent for Claude, until pair knows better.
func (Host) Open(_ context.Context, server host.Server) host.Session {
	s := &session{identity: host.ServerIdentity(Kind, server.Cwd)}
	s.identity.Model = cmp.Or(strings.TrimSpace(os.Getenv("CLAUDE_MODEL")), "claude")
	s.runIn(s.identity.Process)
	return s
}

func (s *session) runIn(claude host.Process) {
	s.identity.Process, s.identity.Seat, s.identity.Headless = claude, Seat(claude), headless(claude)
}

// pair looks for Claude among the server's ancestors. CLAUDE_PID would not do: in a server it is unset, or an outer Claude's.
func (s *session) pair() {
	for process := range host.Lineage(os.Getppid()) {
		record, ok := readRecord(process)
		if process.Name() == "claude" || ok && record.Session == os.Getenv(sessionVariable) {
			s.paired = ok
			if ok {
				s.runIn(process)
			}
			return
		}
	}
}

func (s *session) Look(turn host.Turn) host.Identity {
	if !s.paired {
		s.pair()
	}
	who := &s.identity
	// The variable goes stale with /clear and /resume, which only the hooks hear of.
	who.ID = cmp.Or(turn.Session, strings.TrimSpace(os.Getenv(sessionVariable)))
	if who.ID != "" {
		who.Address = "claude-" + who.ID
	}
	who.Missed = host.Event{}
	if record, ok := readRecord(who.Process); ok && record.Session == who.ID {
		who.Title, who.Renamed = "", record.NameSource == "user"
		if who.Renamed {
			who.Title = record.Name
		}
		who.Missed = record.missed(turn)
	}
	return *who
}

func (*session) Waker() host.Waker { return nil }

// missed finds what Claude runs no hook for: the answer to a dialog, a dialog that is not a tool's, and Esc.
func (r record) missed(turn host.Turn) host.Event {
	if time.Since(time.UnixMilli(max(turn.BeganAt, turn.BlockedAt, r.StatusSince))) < hookLag {
		return host.Event{}
	}
	idle := r.Status == "idle" || r.Status == "shell"
	dialog := map[string]host.Dialog{"permission prompt": host.PermissionDialog, "input needed": host.QuestionDialog}[r.WaitingFor]
	switch {
	case turn.Busy && idle && r.StatusSince > turn.BeganAt:
		return host.Event{Kind: host.TurnInterrupted}
	case turn.Blocked != "" && (idle || r.Status == "busy"):
		return host.Event{Kind: host.DialogClosed}
	case turn.Blocked == "" && r.Status == "waiting" && dialog != "":
		return host.Event{Kind: host.DialogOpened, Dialog: dialog}
	}
	return host.Event{}
}

// headless reports whether a Claude ends by itself, and would wait for a waiter first. An editor or the desktop app
// keeps its Claude open by streaming input. The entry point alone does not tell, since a `claude -p` in their shell inherits it.
func headless(claude host.Process) bool {
	entry := os.Getenv("CLAUDE_CODE_ENTRYPOINT")
	switch {
	case strings.HasPrefix(entry, "sdk"):
		return true
	case entry == "" || entry == "cli":
		return claude.HasFlag("-p", "--print")
	}
	return claude.FlagValue("--input-format") != "stream-json"
}

// startMode is the permission mode in which a Claude started, or "" for the default.
func startMode(claude host.Process, cwd string) string {
	mode := ""
	for _, path := range settingsFiles(cwd) {
		var settings struct{ Permissions struct{ DefaultMode string } }
		host.ReadJSON(path, &settings)
		mode = cmp.Or(settings.Permissions.DefaultMode, mode)
	}
	if claude.HasFlag("--dangerously-skip-permissions") {
		mode = ""
	}
	return cmp.Or(claude.FlagValue("--permission-mode"), mode)
}

// settingsFiles are the user's and the project's settings. A later file outranks an earlier one.
func settingsFiles(project string) []string {
	return []string{filepath.Join(Home(), "settings.json"),
		filepath.Join(project, ".claude", "settings.json"), filepath.Join(project, ".claude", "settings.local.json")}
}
