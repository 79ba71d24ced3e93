package tree

import (
	"strings"
	"syscall"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
	claudehost "agent-intercom/internal/host/claude"
)

// workers detaches a Grok and a Claude Code that may edit files and apply jobs.
func (w world) workers() (grok, claude *agent) {
	w.t.Helper()
	w.run("grok", "--name", "Gus", "--detach", "--always-approve")
	w.run("claude", "--name", "Cleo", "--detach", "--permission-mode", "acceptEdits", "--allowedTools", claudehost.ToolPrefix+"apply_task")
	return w.wake("Gus"), w.wake("Cleo")
}

func TestAnEditOfAPeersChangeIsRefusedOnBothHosts(t *testing.T) {
	w := newWorld(t)
	grok, claude := w.workers()
	claude.read("notes.txt")
	grok.replace("notes.txt", "one", "ONE")
	refusal := claude.replace("notes.txt", "seven", "SEVEN")
	expect.Has(t, refusal, grok.ID, "Read it again")
	expect.Lacks(t, refusal, "Gus")
	claude.read("notes.txt")
	claude.replace("notes.txt", "seven", "SEVEN")

	// Grok gives a hook only the start of so large a call.
	expect.Has(t, grok.write("notes.txt", strings.Repeat("a long file\n", 20_000)), claude.ID, "ask that peer")
	w.holds("notes.txt", "ONE\ntwo\nthree\nfour\nfive\nsix\nSEVEN\n")

	expect.Has(t, grok.replace("notes.txt", "no such text", "x"), "not found")
	claude.replace("notes.txt", "two", "TWO")
	expect.Has(t, w.Read("notes.txt"), "TWO")

	grok.replies <- model.Shell("sleep 600 # s3cret")
	w.Until("the tool to be listed", func() bool { return w.peer("Gus").Tool == "run_terminal_command" })
	listing := w.run("list") + w.run("list", "--json")
	expect.Has(t, listing, "run_terminal_command · notes.txt")
	expect.Lacks(t, listing, "s3cret")
}

func TestClaimsStopEditsUntilTheyEnd(t *testing.T) {
	w := newWorld(t)
	grok, claude := w.workers()
	claim := func(a *agent, arguments args) string { return a.do(model.Intercom("intercom_claim", arguments)) }
	expect.Has(t, claim(grok, args{"paths": []string{"src/**/*.go", "docs"}, "note": "my refactor"}), `"yours":["src/**/*.go","docs"]`)
	for range 2 {
		refusal := claude.write("src/a.go", "claude")
		expect.Has(t, refusal, grok.ID, "has claimed")
		expect.Lacks(t, refusal, "my refactor", "Gus")
	}
	expect.Has(t, claim(claude, args{"paths": "src"}), "Gus", "my refactor")
	expect.Has(t, claim(claude, nil), `"path":"docs","holder":"Gus"`)
	grok.write("src/a.go", "grok")
	expect.Has(t, claude.read("src/a.go"), "grok")
	expect.Has(t, claude.replace("src/a.go", "grok", "claude"), "has claimed")
	w.holds("src/a.go", "grok")

	claim(claude, args{"paths": []string{"api/"}})

	expect.Has(t, w.run("claims"), "src/**/*.go\tGus\t", "my refactor")
	expect.Has(t, w.run("claims", "break", "docs/guide.md"), "docs\tGus")
	expect.Has(t, w.fails(1, "claims", "break", "docs"), "no claim matches")
	top := w.Terminal(host.Product, "top")
	top.See("my refactor")
	top.See("src/a.go")
	top.Press("BTab", "c")
	top.See("Break this claim of Gus?")
	top.Press("y")
	top.See("The claim has ended.")
	expect.InOrder(t, grok.do(model.Intercom("intercom_pending", args{"mark_read": true})), "claim_broken", "project/docs.", "claim_broken", "src/**/*.go")
	claude.write("src/c.go", "claude")
	w.holds("src/c.go", "claude")

	expect.Has(t, grok.write("api/a.go", "grok"), claude.ID, "release it")
	w.Check(syscall.Kill(claude.PID, syscall.SIGKILL))
	w.Until("the claim to end with its session", func() bool { return w.run("claims") == "" })
	grok.write("api/a.go", "grok")
	w.holds("api/a.go", "grok")
}

func TestASubagentCountsAsItsSession(t *testing.T) {
	w := newWorld(t)
	grok, claude := w.workers()
	grok.do(model.Intercom("intercom_claim", args{"paths": "src/b.go"}))
	claude.do(model.Intercom("intercom_claim", args{"paths": "api/"}))
	w.Model.Script(model.Steps(grok.writeCall("src/b.go", "subagent"), grok.writeCall("api/a.go", "subagent"), grok.writeCall("new.go", "subagent")))
	grok.do(model.Call("spawn_subagent", args{"prompt": "Write", "description": "Write", "subagent_type": "general-purpose", "background": false}))
	w.holds("src/b.go", "subagent")
	if w.Exists("api/a.go") {
		t.Error("a subagent wrote a claimed file")
	}
	expect.Has(t, strings.Join(w.peer("Gus").Files, " "), "new.go src/b.go")
}
