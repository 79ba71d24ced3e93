package grok

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agent-intercom/internal/host"
)

// session follows one Grok session through the files that Grok keeps about it.
type session struct {
	identity host.Identity
	oneShot  bool
	// leader is the socket through which the server wakes the session, or empty.
	leader string
	// dir is where Grok keeps the session, once that has been found.
	dir string
}

// summary is what Grok records about a session.
type summary struct {
	Info           struct{ ID string } `json:"info"`
	GeneratedTitle string              `json:"generated_title"`
	SessionSummary string              `json:"session_summary"`
	Renamed        bool                `json:"title_is_manual"`
	Kind           string              `json:"session_kind"`
	Messages       int                 `json:"num_messages"`
}

// Open finds the session by GROK_SESSION_ID, which Grok sets for each server.
func (Host) Open(_ context.Context, server host.Server) host.Session {
	id := strings.TrimSpace(os.Getenv(sessionVariable))
	if id == "" || len(id) > 120 || !host.IsToken(id) {
		id = strconv.Itoa(os.Getpid())
	}
	process := hostProcess()
	setting := strings.TrimSpace(os.Getenv("AGENT_INTERCOM_GROK_LEADER_SOCKET"))
	socket := leaderSocket(process, setting)
	s := &session{oneShot: oneShot(process)}
	if setting != "off" {
		s.leader = socket
	}
	s.identity = host.Identity{
		Seat:    Seat(id),
		Address: "grok-" + id,
		Name:    host.DefaultName(Kind, server.Cwd, fmt.Sprintf("%.8s", id)),
		Model:   "grok-build",
		Native: host.Native{ID: id, Home: Home(), Cwd: server.Cwd, Process: process, Shared: socket != "",
			Headless: s.oneShot, NeverAsks: NeverAsks(server.Cwd)},
	}
	if !s.identity.NeverAsks && !hasFlag(process, "--always-approve", "--yolo") {
		s.identity.Caveat = "that Grok session may ask its user before it reads mail, since no rule of `" + host.Product + " setup` surely allows that"
	}
	return s
}

func (s *session) Look(turn host.Turn) host.Identity {
	who := &s.identity
	window, shown := Window(who.Home, who.ID)
	who.Window = cmp.Or(window, who.Window)
	who.Abandoned = !shown && (who.Abandoned || movedOn(who.Native)) // It stays so when the window closes.
	if summary, ok := s.readSummary(); ok {
		who.Title = cmp.Or(strings.TrimSpace(summary.GeneratedTitle), strings.TrimSpace(summary.SessionSummary))
		who.Renamed = summary.Renamed
		who.Prompted = summary.Messages > 0
		who.Headless = s.oneShot || summary.Kind == "headless" && !who.HasWindow()
	}
	who.Missed = host.Event{}
	if turn.Blocked == host.PermissionDialog && permissionAnswered(s.dir, time.UnixMilli(turn.BlockedAt)) {
		who.Missed.Kind = host.DialogClosed
	}
	return *who
}

// readSummary is false while the file is missing, half written or another session's.
func (s *session) readSummary() (found summary, ok bool) {
	if s.dir == "" {
		s.dir = sessionDir(s.identity.Home, s.identity.ID)
	}
	ok = s.dir != "" && host.ReadJSON(filepath.Join(s.dir, "summary.json"), &found) && found.Info.ID == s.identity.ID
	return found, ok
}

func (s *session) Waker() host.Waker {
	if s.leader == "" {
		return nil
	}
	return &leaderWaker{socket: s.leader, session: s.identity.Native, windowDue: time.Now().Add(leaderPatience)}
}

// leaderSocket finds the socket on which this Grok process is a leader, trying hint first. It is empty if the process is no leader.
// A variable or a socket alone proves nothing, since an in-process session sees both.
func leaderSocket(grok host.Process, hint string) string {
	candidates := []string{hint, os.Getenv("GROK_LEADER_SOCKET")}
	names, _ := fs.Glob(os.DirFS(Home()), "leader*.sock")
	for _, name := range names {
		candidates = append(candidates, filepath.Join(Home(), name))
	}
	for _, path := range candidates {
		if path != "" && host.Listener(path) == grok.PID {
			return path
		}
	}
	return ""
}
