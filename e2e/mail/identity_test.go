package mail_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

func whoami(c *rig.Client) (self tools.Self) {
	c.Call("intercom_whoami", args{}, &self)
	return self
}

func TestIdentityFollowsTheClientAndTheVariables(t *testing.T) {
	t.Parallel()
	inherited := []string{"GROK_SESSION_ID=0123456789", "CLAUDE_CODE_SESSION_ID=c1", "CLAUDE_PID=1"}
	for _, c := range []struct {
		client          string
		variables       []string
		id, name, model string // the start of each
	}{
		{rig.AsGrok, inherited, "grok-0123456789", "grok-project-01234567", "grok-build"},
		{rig.AsClaude, inherited, "claude-c1", "claude-project-", "claude"},
		{"codex-mcp-client", inherited, "mcp-", "mcp-project-", "codex-mcp-client"},
		{rig.AsGrok, []string{"AGENT_INTERCOM_SESSION_ID=a", "AGENT_INTERCOM_SESSION_NAME=A", "CLAUDE_INTERCOM_MODEL=m"}, "a", "A", "m"},
		{rig.AsGrok, []string{"AGENT_INTERCOM_SESSION_ID=a", "CLAUDE_PEER_ID=b", "AGENT_INTERCOM_SESSION_NAME=A", "CLAUDE_PEER_NAME=B"}, "b", "B", "grok"},
		{rig.AsClaude, []string{"CLAUDE_PEER_ID=b", "CLAUDE_INTERCOM_SESSION_ID=../c d", "CLAUDE_PEER_NAME=B", "CLAUDE_INTERCOM_NAME=C\x1b\nD", "CLAUDE_MODEL=opus"}, "../c d", "C D", "opus"},
		{rig.AsGrok, []string{"CLAUDE_INTERCOM_SESSION_ID= ", "AGENT_INTERCOM_SESSION_ID=a", "CLAUDE_INTERCOM_NAME=" + strings.Repeat("n", 300)}, "a", strings.Repeat("n", 256), "grok"},
	} {
		self := whoami(rig.New(t).With(c.variables...).MCP(c.client, host.Product, "mcp"))
		if !strings.HasPrefix(self.SessionID, c.id) || !strings.HasPrefix(self.Name, c.name) || !strings.HasPrefix(self.Model, c.model) || len(self.Name) > 256 {
			t.Errorf("%s with %q is %+v", c.client, c.variables, self)
		}
	}
}

func TestLinkServesAGrokSession(t *testing.T) {
	w := newWorld(t)
	w.Setup()
	if self := whoami(w.With("GROK_SESSION_ID=g1").MCP("script", w.Installed("agent-intercom-grok-mcp"))); self.SessionID != "grok-g1" {
		t.Errorf("%+v", self)
	}
}

func TestBadVariableIsNamed(t *testing.T) {
	w := newWorld(t)
	for _, variable := range []string{"AGENT_INTERCOM_SCOPE_ID", "AGENT_INTERCOM_SESSION_ID"} {
		if out := w.With(variable+"=no good").Try("", host.Product, "mcp"); out.Status == 0 || !strings.Contains(out.Stderr, variable) {
			t.Errorf("%+v", out)
		}
	}
	join(w.With("AGENT_INTERCOM_MAX_HOPS=many"), "a").refused(t, "list", args{}, "AGENT_INTERCOM_MAX_HOPS")
}

func TestNameFollowsThatSessionsTitleAndTheGivenOneStays(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	summary := func(native, title string) {
		w.Write("~/.grok/sessions/%2Fsomewhere/"+native+"/summary.json", fmt.Sprintf(`{"info":{"id":%q},"session_summary":"Auto","generated_title":%q}`, native, title))
	}
	summary("another", "Not Mine")
	for title, name := range map[string]string{"": "Auto", "Fix the parser": "Fix the parser"} {
		summary(bob.native, title)
		alice.sees(bob.id, func(s tools.Session) bool { return s.Name == name })
		alice.send(strings.ToUpper(name), "by title")
	}
	alice.send("bob", "by the given name")
	if got := bob.read().Unread; len(got) != 3 || whoami(alice.Client).Name != "alice" {
		t.Errorf("bob got %q", texts(got))
	}
}

func TestSecondServerWaitsAndTakesOver(t *testing.T) {
	w := newWorld(t)
	alice, owner := join(w, "alice"), join(w.With("AGENT_INTERCOM_SESSION_ID=bob"), "bob")
	second := join(w.With("AGENT_INTERCOM_SESSION_ID=bob"), "second")
	var failure tools.Failure
	result := second.Try("intercom_status", args{})
	if json.Unmarshal([]byte(result.Text), &failure) != nil || !result.IsError || failure.Conflict == nil || failure.Detail.Code != "SESSION_ID_IN_USE" {
		t.Fatal(result.Text)
	}
	alice.send("bob", "hello")
	owner.Kill()
	alice.sees("bob", func(s tools.Session) bool { return s.Online && s.Name == "second" })
	if got := texts(second.read().Unread); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestAddressesNeverGuess(t *testing.T) {
	w := newWorld(t)
	named := func(id, name string) *peer { return join(w.With("AGENT_INTERCOM_SESSION_ID="+id), name) }
	sender, first, second := join(w, "sender"), named("alice-1", "twin"), named("alice-2", "twin")
	named("worker-9", "alice-1")
	sender.refused(t, "send", args{"to": "wor", "message": "x"}, "no peer", "worker-9")
	sender.refused(t, "send", args{"to": "grok", "message": "x"}, "no peer")
	sender.refused(t, "send", args{"to": "twim", "message": "x"}, `nearest are "twin"`)
	sender.refused(t, "send", args{"to": "sendr", "message": "x"}, "anything like it", "worker-9")
	sender.refused(t, "send", args{"to": "twin@laptop", "message": "x"}, "linked to no other")
	sender.refused(t, "send", args{"to": "twin", "message": "x"}, "alice-1", "alice-2")
	sender.refused(t, "send", args{"to": "alice", "message": "x"}, "matches 2")
	sender.refused(t, "send", args{"message": "x"}, "who it is for")
	sender.send("work", "by prefix")
	sender.send("alice-1", "an id beats a name")
	first.Kill()
	sender.send("TWIN", "the online one")
	if got := texts(second.read().Unread); len(got) != 1 || got[0] != "the online one" {
		t.Errorf("got %q", got)
	}
	if gone := sender.sees("alice-1", offline); gone.Unread != 1 || len(call[tools.Listing](sender, "list", args{}).Sessions) != 2 {
		t.Errorf("%+v", gone)
	}
}

func TestScopesFilterAndAnExactIDCrosses(t *testing.T) {
	w := newWorld(t)
	scoped := w.With("AGENT_INTERCOM_SCOPE_ID=0123456789abcdef")
	outside, boss := join(w, "outside"), join(scoped, "boss")
	worker := join(scoped.With("AGENT_INTERCOM_MANAGER_TARGET=boss"), "worker")
	outside.refused(t, "send", args{"to": "boss", "message": "x"}, "no peer")
	outside.send(boss.id, "by id")
	if listed := call[tools.Listing](boss, "list", args{}).Sessions; len(listed) != 1 || listed[0].ID != worker.id {
		t.Errorf("%+v", listed)
	}
	live, alone := call[tools.Teams](worker, "team", args{}), call[tools.Teams](outside, "team", args{})
	if live.Source != "live" || live.Self.IsManager || !live.Manager.Connected || live.TeamID != boss.id || alone.Source != "standalone" {
		t.Errorf("%+v and %+v", live.Crew, alone.Crew)
	}
}

func TestListNarrowsToADirectoryOrRepository(t *testing.T) {
	w := newWorld(t)
	w.Run("git", "init", "-q")
	here := join(w, "here")
	join(w, "beside")
	join(w.In(w.Path("sub")), "below")
	join(w.In(w.Path("~/elsewhere")), "away")
	for scope, want := range map[string]int{"directory": 1, "repo": 2, "machine": 3} {
		if got := call[tools.Listing](here, "list", args{"scope": scope}).Sessions; len(got) != want {
			t.Errorf("%s: %+v", scope, got)
		}
	}
	here.refused(t, "list", args{"scope": "world"}, "machine, directory or repo")
	here.refused(t, "set_summary", args{"summary": strings.Repeat("s", 600)}, "512")
	call[tools.Summary](here, "set_summary", args{"summary": "two\nlines"})
	here.sees(here.id, func(s tools.Session) bool { return s.Status == "two lines" })
}

func TestStateIsPrivate(t *testing.T) {
	w := newWorld(t)
	state := w.Path("~/st ate/é")
	w = w.With("AGENT_INTERCOM_HOME=" + state)
	alice := join(w, "alice")
	alice.send("alice", "note to self")
	w.Check(filepath.WalkDir(state, func(path string, _ fs.DirEntry, _ error) error {
		info, err := os.Stat(path)
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return err
	}))
}

func TestResultIsSentOnceToGrokAndInBothFormsToOthers(t *testing.T) {
	w := newWorld(t)
	if result := join(w, "grok").Try("intercom_whoami", args{}); result.Structured != nil {
		t.Errorf("Grok also got %s", result.Structured)
	}
	other := w.MCP("cursor", host.Product, "mcp", "--tools", "intercom")
	if result := other.Try("intercom_whoami", args{}); string(result.Structured) != result.Text {
		t.Errorf("%s and %s", result.Structured, result.Text)
	}
	if names := other.Tools(); len(names) != 12 || strings.Contains(other.Instructions, "monitor") {
		t.Errorf("%q; %s", names, other.Instructions)
	}
}

func TestAWaitTakesNoMailFromAnAddressThatItsSessionHasLeft(t *testing.T) {
	w := newWorld(t)
	show := func(session string) {
		w.Write("~/.grok/active_sessions.json", fmt.Sprintf(`[{"session_id":%q,"pid":%d}]`, session, os.Getpid()))
	}
	show("old")
	alice, old := join(w, "alice"), resume(w.With("AGENT_INTERCOM_SESSION_ID=desk"), "old", "desk")
	wait := old.Start("intercom_pending", args{"wait_ms": 600_000, "mark_read": true})
	alice.sees("desk", func(s tools.Session) bool { return s.Route == presence.Wait })
	show("new") // as /new does
	alice.sees(old.id, online)
	successor := resume(w.With("AGENT_INTERCOM_SESSION_ID=desk"), "new", "desk")
	alice.send("desk", "for the window")
	if result := wait.Result(); !result.IsError || !strings.Contains(result.Text, "address") {
		t.Errorf("the abandoned session got %s", result.Text)
	}
	if got := texts(successor.read().Unread); len(got) != 1 {
		t.Errorf("its successor got %q", got)
	}
}
