package claude

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agent-intercom/internal/host"
)

// session follows the conversation that a Claude process has open.
type session struct{ identity host.Identity }

// record is Claude's own file about a process, which follows /rename, /clear and /resume.
// The file is internal to Claude, so everything must work without it.
type record struct {
	Session    string `json:"sessionId"`
	Name       string `json:"name"`
	NameSource string `json:"nameSource"`
}

func readRecord(claude host.Process) (found record, ok bool) {
	ok = host.ReadJSON(filepath.Join(host.ClaudeHome(), "sessions", strconv.Itoa(claude.PID)+".json"), &found)
	return found, ok
}

// Open pairs the server with its parent. CLAUDE_PID would not do: in a server it is unset, or an outer Claude's.
func (Host) Open(_ context.Context, server host.Server) host.Session {
	who := host.ServerIdentity(host.Claude, server.Cwd)
	who.Seat = Seat(who.Process)
	who.Model = cmp.Or(strings.TrimSpace(os.Getenv("CLAUDE_MODEL")), "claude")
	who.Headless = strings.HasPrefix(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk")
	return &session{who}
}

func (s *session) Look(turn host.Turn) host.Identity {
	who := &s.identity
	// The variable goes stale with /clear and /resume, which only the hooks hear of.
	who.ID = cmp.Or(turn.Session, strings.TrimSpace(os.Getenv(sessionVariable)))
	if who.ID != "" {
		who.Address = "claude-" + who.ID
	}
	if record, ok := readRecord(who.Process); ok && record.Session == who.ID {
		who.Title, who.Renamed = "", record.NameSource == "user"
		if who.Renamed {
			who.Title = record.Name
		}
	}
	return *who
}

func (*session) Waker() host.Waker { return nil }
