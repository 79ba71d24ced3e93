package shell

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
)

func answerAsks(r *model.Request) model.Reply {
	switch {
	case r.Called() == "intercom_pending" && r.Has("Grant yourself"):
		return model.Shell("agent-intercom grant host example.test >granted 2>&1")
	case r.Called() != "" && r.Called() != "intercom_reply":
		return model.Intercom("intercom_reply", args{"message": "At your service"})
	case r.Has(presence.Automated):
		return model.Intercom("intercom_pending", args{"mark_read": true})
	}
	return model.Say("I have answered.")
}

func (p person) openWorker(name string, words ...string) (*rig.Terminal, tools.Session) {
	p.t.Helper()
	window := p.tryWorker(words...)
	var found tools.Session
	p.Until(name+" to be listed", func() bool {
		for _, found = range decoded[tools.Listing](p, "list").Sessions {
			if found.Name == name && found.Route == presence.Leader {
				return true
			}
		}
		return false
	})
	return window, found
}

// tryWorker has a shell print the status, which tmux at times fails to collect.
func (p person) tryWorker(words ...string) *rig.Terminal {
	p.t.Helper()
	return p.Terminal("sh", append([]string{"-c", `agent-intercom grok "$@"; echo "status $?"; read wait`, "sh"}, words...)...)
}

func (p person) leaders() []string {
	files, _ := filepath.Glob(p.Path("~/.grok/leader-*"))
	return files
}

func TestOneCommandMakesAWorker(t *testing.T) {
	p := newPerson(t)
	p.InstallGrok()
	p.Setup()
	p.Model.Script(answerAsks)
	window, first := p.openWorker("worker", "--name", "worker")
	expect.Equal(t, "requests before any mail", len(p.Model.Requests()), 0)
	expect.Equal(t, "answer", p.run("ask", "--timeout", "80s", "worker", "Are you there?"), "At your service\n")
	window.See("I have answered.")
	window.See("worker")
	p.Until("the worker to be idle", func() bool { return strings.HasPrefix(p.run("list"), "worker\tgrok\tidle\tleader\t0\t") })
	p.tryWorker("--name=Worker").See("is the name of a live session")

	// A shared leader would give the second the first one's scope.
	scoped := p.with("AGENT_INTERCOM_SCOPE_ID=another-scope-0123")
	other, second := scoped.openWorker("second", "--cwd", p.In("~/other").Project, "--name=second", "--always-approve")
	expect.Equal(t, "folder", second.Cwd, p.Path("~/other"))
	expect.Equal(t, "answer", scoped.run("ask", "--timeout", "80s", "second", "Grant yourself a host"), "At your service\n")
	expect.InOrder(t, p.Read("~/other/granted"), "only the user can lift a limit")
	expect.InOrder(t, p.run("grant", "--cwd", p.Path("~/other")), "has no grants")
	p.run("grant", "host", "example.test") // The person can, while sessions are open.
	expect.Equal(t, "names after a turn", strings.Fields(p.run("list"))[0], "worker")

	window.Say("/exit")
	other.Tmux("kill-server")
	p.Until("the leaders to go with their windows", func() bool { return len(p.Pids("agent leader"))+len(p.leaders()) == 0 })
	window.See("status 0")

	p.fails(4, "ask", "worker", "While you were out")
	for _, c := range []struct {
		name  string
		words []string
	}{{"worker", []string{"--resume", "worker"}}, {"renamed", []string{"--continue", "--name", "renamed"}}} {
		window, resumed := p.openWorker(c.name, c.words...)
		expect.Equal(t, "id", resumed.ID, first.ID)
		if c.name == "worker" {
			expect.InOrder(t, p.run("inbox", "--wait", "80s"), "At your service")
		}
		window.See("I have answered.")
		window.Say("/exit")
		window.See("status 0")
	}
}

func TestAWorkerSaysWhatStandsInItsWay(t *testing.T) {
	p := newPerson(t)
	for words, cause := range map[string]string{"--deny Bash(*)": "would ignore --deny", "--sandbox=strict": "turns it off", "--no-leader": "turns it off", "-p hi": "no window"} {
		expect.InOrder(t, p.fails(2, slices.Concat([]string{"grok"}, strings.Fields(words))...), cause)
	}
	expect.InOrder(t, p.fails(1, "grok"), "needs a terminal")
	p.tryWorker().See("the plugin is not installed in Grok")
	p.InstallGrok()
	wrong := p.tryWorker("--no-such-flag")
	wrong.See("status 2")
	expect.InOrder(t, wrong.Screen(), "agent-intercom setup", "--no-such-flag")
}
