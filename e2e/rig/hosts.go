package rig

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"agent-intercom/e2e/model"
)

// GrokConfig is the path of Grok's settings, for Read, Write and Append.
const GrokConfig = "~/.grok/config.toml"

func (w *World) configureHosts() {
	w.Write(GrokConfig, fmt.Sprintf(`[cli]
auto_update = false

[features]
telemetry = false

[models]
default = "scripted"

[model.scripted]
model = "scripted"
base_url = "%s/v1"
api_key = "dummy"
`, w.Model.URL))
	w.Write("~/.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"theme":"dark",
"customApiKeyResponses":{"approved":["dummy"],"rejected":[]},
"projects":{%q:{"hasTrustDialogAccepted":true},%q:{"hasTrustDialogAccepted":true}}}`, w.Home, w.Project))
	w.Env = append(w.Env, "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL="+w.Model.URL,
		"CLAUDE_CODE_TMPDIR="+w.Getenv("TMPDIR"), "DISABLE_AUTOUPDATER=1")
	w.configureCodex()
	w.configureOpenCode()
}

// Session is a host's TUI.
type Session struct {
	*Terminal
	ID string
}

// Grok opens Grok Build and waits for its prompt. Unless args hold --session-id or --resume, the session is new.
// For the welcome screen, use Terminal.
func (w *World) Grok(args ...string) *Session {
	w.t.Helper()
	return w.session("grok", "Shift+Tab", args)
}

// Claude opens Claude Code as Grok opens Grok. It asks before it uses a tool, unless args name another mode.
func (w *World) Claude(args ...string) *Session {
	w.t.Helper()
	if !slices.Contains(args, "--permission-mode") {
		args = append([]string{"--permission-mode", "manual"}, args...)
	}
	return w.session("claude", "❯", args)
}

func (w *World) session(program, ready string, args []string) *Session {
	w.t.Helper()
	s := &Session{ID: uuid.NewString()}
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == "--session-id" || arg == "--resume" }); i >= 0 {
		s.ID = args[i+1]
	} else {
		args = append([]string{"--session-id", s.ID}, args...)
	}
	s.Terminal = w.Terminal(program, args...)
	s.See(ready)
	return s
}

// Script sets what the model answers in this session.
func (s *Session) Script(script model.Script) { s.w.Model.ScriptFor(s.ID, script) }

// Owns matches the model's requests from this session.
func (s *Session) Owns(r *model.Request) bool { return r.Session == s.ID }

// Await is World.Await for this session's requests.
func (s *Session) Await(conditions ...func(*model.Request) bool) *model.Request {
	s.w.t.Helper()
	return s.w.Await(append(conditions, s.Owns)...)
}

// Quit leaves the host as a user would, and waits until it has gone.
func (s *Session) Quit() {
	s.w.t.Helper()
	s.Say("/exit")
	s.w.Until("the host to exit", s.Exited)
}

// Leader is a running Grok leader.
type Leader struct {
	Pid    int
	Socket string

	w *World
}

// Leader starts a leader on Grok's default socket. Sessions join it with Grok("--leader").
func (w *World) Leader() *Leader {
	w.t.Helper()
	cmd := w.Command("grok", "agent", "leader", "--no-exit-on-disconnect")
	w.Check(cmd.Start())
	go func() { _ = cmd.Wait() }() // it ends by a signal
	leader := &Leader{Pid: cmd.Process.Pid, Socket: w.Path("~/.grok/leader.sock"), w: w}
	w.Until("the leader's socket", func() bool {
		holder, _ := os.ReadFile(w.Path("~/.grok/leader.lock"))
		return strings.TrimSpace(string(holder)) == strconv.Itoa(leader.Pid) && w.Exists(leader.Socket)
	})
	return leader
}

// Stop ends the leader and waits until it has gone. A session that is still open starts another.
func (l *Leader) Stop() {
	l.w.t.Helper()
	l.w.Check(syscall.Kill(l.Pid, syscall.SIGTERM))
	l.w.Until("the leader to exit", func() bool { return syscall.Kill(l.Pid, 0) != nil })
}
