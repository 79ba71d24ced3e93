package hooks

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/hosts"
)

// session is the files of a live server, without the server.
type session struct {
	t     *testing.T
	root  presence.Root
	seat  presence.Seat
	owner presence.Owner
}

func newSession(t *testing.T, kind host.Kind) *session {
	t.Helper()
	self := host.FindProcess(os.Getpid())
	t.Setenv("CLAUDE_CODE_SESSION_ID", "s1")
	t.Setenv("CLAUDE_PID", strconv.Itoa(self.PID))
	s := &session{t: t, root: presence.Root(t.TempDir())}
	s.seat = s.root.Seat(map[host.Kind]string{grok.Kind: grok.Seat("s1"), claude.Kind: claude.Seat(self)}[kind])
	s.owner = presence.Owner{Box: s.root.Box("peer"), Host: kind, Native: host.Native{Process: self, Cwd: t.TempDir(), Home: t.TempDir(), ID: "s1"}}
	s.check(s.seat.Owner().Update(func(o *presence.Owner) { *o = s.owner }))
	s.hold(s.owner.Box.Alive())
	return s
}

func (s *session) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) hold(lock presence.Lock) {
	held, err := lock.Take()
	s.check(err)
	s.t.Cleanup(func() { _ = held.Close() })
}

func (s *session) mark(mark presence.Mark) {
	s.check(s.owner.Box.Mark().Update(func(m *presence.Mark) { *m = mark }))
}

// expect sends an event with more fields, and wants a part of the output or, for "", none.
func (s *session) expect(name, fields, want string) {
	s.t.Helper()
	input := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s1","cwd":%q%s}`, name, s.owner.Cwd, fields)
	if s.owner.Host == grok.Kind {
		input = fmt.Sprintf(`{"sessionId":"s1","hookEventName":%q,%s`, name, input[1:])
	}
	var out strings.Builder
	Run(s.root, hosts.Of(s.owner.Host), strings.NewReader(input), &out)
	if !strings.Contains(out.String(), want) || want == "" && out.Len() > 0 {
		s.t.Errorf("%s gave %q, not %q", input, out.String(), want)
	}
}

func TestMailIsAnnouncedOnceToTheSessionItself(t *testing.T) {
	for kind, atStop := range map[host.Kind]string{grok.Kind: `"decision":"block"`, claude.Kind: `"hookEventName":"Stop","additionalContext"`} {
		s := newSession(t, kind)
		s.hold(s.seat.Waker(presence.Monitor))
		s.expect("PostToolUse", "", "")
		s.mark(presence.Mark{Unread: 2, Oldest: 1, Latest: 2})
		s.expect("PostToolUse", `,"subagentType":"explore","agent_id":"a1"`, "")
		if kind == grok.Kind {
			s.expect("Stop", `,"reason":"shutdown"`, "")
		}
		s.expect("PostToolUseFailure", "", "2 unread")
		s.expect("PostToolUse", "", "")
		s.mark(presence.Mark{Unread: 1, Oldest: 3, Latest: 3})
		s.expect("Stop", "", atStop)
		if !s.seat.Turn().Read().Busy {
			t.Error("a turn that goes on counts as idle")
		}
		s.mark(presence.Mark{Owed: 1, LatestOwed: 3})
		s.expect("PostToolUse", "", "")
		s.expect("Stop", "", "await intercom_reply")
		s.expect("Stop", "", "")
		if s.seat.Turn().Read().Busy {
			t.Error("an ended turn counts as busy")
		}
	}
}

func TestMonitorIsOfferedOncePerPromptWhereItIsWanted(t *testing.T) {
	const offer = `monitor s1\",\"description\":\"Intercom inbox\",\"persistent\":true}`
	s := newSession(t, grok.Kind)
	s.expect("UserPromptSubmit", `,"promptId":"p1"`, "")
	s.expect("PostToolUse", "", offer)
	s.expect("PostToolUse", "", "")
	s.expect("Stop", `,"promptId":"p1","reason":"end_turn"`, "")
	s.expect("UserPromptSubmit", `,"promptId":"p2"`, "")
	s.expect("Stop", `,"promptId":"p2","stopHookActive":true`, "")
	s.expect("Stop", `,"promptId":"p2","reason":"end_turn"`, offer)
	s.hold(s.seat.Waker(presence.Leader))
	s.expect("Stop", `,"promptId":"p3"`, "")

	headless := newSession(t, grok.Kind)
	headless.check(headless.seat.Owner().Update(func(o *presence.Owner) { o.Headless = true }))
	headless.expect("PostToolUse", "", "")
	newSession(t, claude.Kind).expect("PostToolUse", "", "")
}

func TestAWakeIsNotAPersonTyping(t *testing.T) {
	for kind, wakes := range map[host.Kind][]string{
		grok.Kind:   {`,"promptId":"notifications-1"`, `,"promptId":"interject-fallback-1"`},
		claude.Kind: {`,"prompt":"<task-notification>…"`},
	} {
		s := newSession(t, kind)
		for _, wake := range wakes {
			s.expect("UserPromptSubmit", wake, "")
		}
		woken := s.seat.Turn().Read()
		s.expect("UserPromptSubmit", `,"promptId":"0d9f","prompt":"hello"`, "")
		if typed := s.seat.Turn().Read(); woken.TypedAt != 0 || typed.TypedAt == 0 {
			t.Errorf("%s: %+v, then %+v", kind, woken, typed)
		}
	}
}

func TestGuardHoldsAWokenTurnThatNobodySees(t *testing.T) {
	const denied = `"decision":"deny"`
	s := newSession(t, grok.Kind)
	s.check(os.WriteFile(filepath.Join(s.owner.Cwd, "inside"), nil, 0o600))
	s.check(os.Symlink(s.owner.Home, filepath.Join(s.owner.Cwd, "link")))
	use := func(tool, input, want string) {
		t.Helper()
		s.expect("PreToolUse", fmt.Sprintf(`,"toolName":%q,"toolInput":%s`, tool, input), want)
	}
	wake := fmt.Sprintf(`,"promptId":"interject-fallback-1","prompt":%q`, presence.Mark{}.Text(grok.Kind))
	window := func(pid int) {
		s.check(os.WriteFile(filepath.Join(s.owner.Home, "active_sessions.json"), fmt.Appendf(nil, `[{"session_id":"s1","pid":%d}]`, pid), 0o600))
	}
	window(os.Getpid())
	s.expect("SessionStart", "", "")
	s.expect("UserPromptSubmit", wake, "")
	use("agent-intercom__intercom_reply", `{}`, "")
	use("search_tool", `{}`, "")
	use("read_file", `{"target_file":"inside"}`, "")
	use("grep", `{"pattern":"x"}`, "")
	use("agent-intercom__run_task", `{}`, denied)
	use("agent-intercom__task_status", `{}`, denied)
	use("write", `{"path":"inside"}`, denied)
	use("list_dir", `{"target_directory":"link"}`, denied)
	use("grep", `{"path":"link/.."}`, denied)
	use("grep", `{"path":"~"}`, denied)
	use("read_file", `"cut short by the host"`, denied)

	s.expect("UserPromptSubmit", `,"promptId":"typed"`, "")
	use("write", `{}`, "")
	s.expect("UserPromptSubmit", wake, "")
	use("write", `{}`, "")
	window(1 << 30) // The window has died, and its session lives on in the leader.
	use("write", `{}`, denied)
	s.expect("UserPromptSubmit", `,"promptId":"task-completed-1"`, "")
	use("write", `{}`, "")
}

func TestClaudeIsSparedOnlyTheIntercomsPrompts(t *testing.T) {
	s := newSession(t, claude.Kind)
	tool := func(name string) string { return fmt.Sprintf(`,"tool_name":%q`, name) }
	s.expect("PreToolUse", tool(claude.ToolPrefix+"intercom_pending"), `"permissionDecision":"allow"`)
	s.expect("PreToolUse", tool(claude.ToolPrefix+"intercom_pending")+`,"agent_id":"a1"`, `"permissionDecision":"deny"`)
	s.expect("PreToolUse", tool("mcp__plugin_agent-intercom_agent-intercom__run_task"), "")
	s.expect("PreToolUse", tool("mcp__other__intercom_send"), "")
}

func TestAnotherProgramsEventLeavesAClaudeSessionAlone(t *testing.T) {
	s := newSession(t, claude.Kind)
	s.expect("SessionStart", "", "")
	for _, h := range hosts.All() {
		Run(s.root, h, strings.NewReader(`{"hook_event_name":"SessionStart","session_id":"another"}`), io.Discard)
	}
	if turn := s.seat.Turn().Read(); turn.Session != "s1" {
		t.Errorf("the conversation is now %q", turn.Session)
	}
}

func FuzzOutputIsJSONOrNothing(f *testing.F) {
	f.Add(`{"sessionId":"s1","hookEventName":"pre_tool_use","toolName":"grep","toolInput":{"path":"a"}}`)
	f.Add(`{"sessionId":"../x","hook_event_name":"Stop","promptId":"p"}`)
	f.Fuzz(func(t *testing.T, input string) {
		s := newSession(t, grok.Kind)
		s.expect("SessionStart", "", "")
		s.mark(presence.Mark{Unread: 1, Oldest: 1, Latest: 1})
		var out strings.Builder
		Run(s.root, hosts.Of(s.owner.Host), strings.NewReader(input), &out)
		if out.Len() > 0 && !json.Valid([]byte(out.String())) {
			t.Errorf("it printed %q", out.String())
		}
	})
}
