package shell

import (
	"fmt"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/executor/worker"
	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
)

func (p person) top() *rig.Terminal {
	p.t.Helper()
	top := p.SizedTerminal(80, 24, host.Product, "top")
	top.See("Conversation")
	return top
}

// look waits for text, and then checks that the whole frame is there.
func (p person) look(top *rig.Terminal, text string) string {
	p.t.Helper()
	top.See(text)
	screen := top.Screen()
	p.t.Log("\n" + screen)
	expect.InOrder(p.t, screen, " Agent Intercom", " Peers ", " Jobs ", " Open asks and tasks ", " Conversation ")
	return screen
}

func TestTopShowsTrafficAndConsumesNone(t *testing.T) {
	p := newPerson(t)
	top := p.top()
	expect.InOrder(t, p.look(top, "0 online"), "grok --name worker")
	top.Press("?")
	top.See("Enter  open the selection")
	top.Press("q")
	ann, bob := p.agent("ann"), p.agent("bob")
	ann.send("bob", "Port the parser\n"+controls+"\nto the end", "kind", "task")
	bob.send("tester", "For the person")
	top.See("as tester (1 unread)")
	screen := p.look(top, "For the person")
	expect.InOrder(t, screen, "2 online · 0 busy · 2 unread · 1 open", "as tester (1 unread)", "Peers 2", "bob", "mcp", "online", "none", "1", "~/project", "task Port the parser", `a\x1b]0`, "q quit")
	top.Press("Tab", "Tab", "Enter")
	top.See("to the end")
	top.Press("q", "a")
	top.See("only bob can answer that")
	top.Press("BTab", "BTab", "Enter")
	top.See("its host has no wake")
	top.Press("q")
	ann.Kill()
	top.See("1 online")
	top.Press("q")
	p.Until("top to end", top.Exited)
	for _, record := range decoded[tools.History](p, "history").Messages {
		expect.Equal(t, record.Text, record.State, intercom.Queued)
	}
}

func TestTopSendsAndAnswers(t *testing.T) {
	p := newPerson(t)
	ann, bob := p.agent("ann"), p.agent("bob")
	top := p.top()
	top.See("2 online")
	top.Press("Down", "s")
	top.Type("xhllo wrong")
	top.Press("C-w", "Home", "Delete", "Right", "e", "End")
	top.Tmux("set-buffer", "two\nlines", ";", "paste-buffer", "-p")
	top.Press("Enter")
	got := bob.mail()[0]
	expect.Equal(t, "sent", []string{got.Text, got.From.Origin}, []string{"hello two\nlines", "shell"})

	top.Press("Tab", "s")
	top.Say("nobody")
	top.Say("my draft")
	expect.InOrder(t, p.look(top, "no peer is called"), "To nobody: my draft")
	top.Press("C-c")

	for _, to := range []string{"tester", "bob"} {
		asking := ann.Start("intercom_ask", args{"to": to, "message": "Which, " + to + "?", "kind": "needs_advisor", "options": []string{"red", "blue"}, "timeout_ms": 80_000})
		top.See("Which, " + to)
		top.See("1 open")
		top.Press("a")
		p.look(top, "2. blue")
		top.Press("2", "Enter")
		var asked tools.Asked
		asking.Into(&asked)
		expect.Equal(t, "answer", []string{string(asked.Ended), asked.Reply.Content.Text, asked.Reply.From.Name}, []string{"answered", "blue", "tester"})
		top.See("0 open")
	}
	status := bob.status()
	expect.Equal(t, "bob's unread and open", []int{status.Unread, status.PendingAsks}, []int{1, 0})
}

func TestTopAnswersTheViewersQuestionFirstAndKeepsANumberThatIsAnOption(t *testing.T) {
	p := newPerson(t)
	ann, _ := p.agent("ann"), p.agent("bob")
	top := p.top()
	ann.send("bob", "An older question", "kind", "needs_advisor")
	ann.Call("intercom_send", args{"to": "tester", "message": "How many workers?", "kind": "needs_advisor", "options": []string{"2", "4"}}, nil)
	top.See("How many workers?")
	top.See("2 open")
	top.Press("a", "2", "Enter")
	got := ann.mail()[0]
	expect.Equal(t, "answer", got.Text, "2")
	expect.InOrder(t, p.run("history", "--thread", got.ReplyTo), "How many workers?")
}

func TestTopWithTwoHundredPeers(t *testing.T) {
	p := newPerson(t)
	store, err := intercom.Open(t.Context(), p.Path("~/.local/state/agent-intercom"))
	p.Check(err)
	defer store.Close()
	for i := range 200 {
		session, err := store.Join(intercom.Identity{ID: fmt.Sprint("id", i), Name: fmt.Sprintf("peer-%03d 漢字 with a long title", i), Host: grok.Kind, Cwd: p.Path("some/rather/deep/folder")})
		p.Check(err)
		defer session.Close()
		_, err = session.Send(intercom.Draft{To: "id0", Kind: intercom.Task, Text: fmt.Sprintf("work %d. %s", i, strings.Repeat("more ", 500))})
		p.Check(err)
	}
	top := p.top()
	expect.InOrder(t, p.look(top, "200 online"), "peer-000", "of 200", "work 199.", "q quit")
	top.Press("End")
	p.look(top, ">peer-199")
	top.Press("/")
	top.Say("PEER-123")
	expect.Lacks(t, p.look(top, "Peers 1 "), "peer-199")
	top.Press("Escape")
	top.Tmux("resize-window", "-x", "40", "-y", "14")
	p.look(top, "200 online")
	top.Tmux("resize-window", "-x", "20", "-y", "5")
	top.See("top needs 40×14")
	top.Tmux("resize-window", "-x", "150", "-y", "40")
	p.look(top, "peer-199 漢字 with a long title")
}

func TestTopAnswersReadsAndCancelsAJob(t *testing.T) {
	p := newPerson(t)
	p.Write("answer.txt", "0\n")
	p.Model.Script(model.Steps(
		model.Shell("echo 42 > answer.txt"),
		model.Call("ask_user_question", args{"questions": []worker.Question{{Text: "Go on?", Options: []worker.Option{{Label: "yes", Description: "do"}, {Label: "no", Description: "stop"}}}}}),
		model.Say("done")))
	top, advisor := p.top(), p.agent("advisor")
	var job executor.Result
	advisor.Call("run_task", args{"prompt": "Find the answer", "cwd": p.Project, "verify_command": "sleep 600", "background": true}, &job)
	name := "job-" + job.JobID[:8]
	top.See("→ advisor")
	expect.InOrder(t, p.look(top, "needs_advisor  "), "TOKENS", name, "Go on?", "Find the answer")
	top.Press("a")
	top.Say("By all means")
	expect.InOrder(t, p.Await(model.After("ask_user_question")).Result(), "By all means")
	screen := p.look(top, "verif")
	var status struct{ Job executor.Job }
	advisor.Call("task_status", args{"job_id": name}, &status)
	expect.InOrder(t, screen, name, "running", fmt.Sprintf(" %d ", status.Job.TotalTokens))
	if status.Job.TotalTokens == 0 {
		t.Error("the job has counted no tokens")
	}

	p.Until("verify to start", func() bool { return len(p.Pids("sleep 600")) > 0 })
	top.Press("d")
	top.See("+42")
	t.Log("\n" + top.Screen())
	top.Press("q", "c")
	top.See("Cancel " + name)
	top.Press("n", "Tab", "Enter")
	top.See("[answer] By all means")
	expect.Equal(t, "verify runs after a no", len(p.Pids("sleep 600")) > 0, true)
	top.Press("End", "c", "y")
	top.See("[end] cancelled") // The open log goes on.
	top.See(name + " is cancelled")
	p.Until("verify to be stopped", func() bool { return len(p.Pids("sleep 600")) == 0 })
	p.Until("completion to forget the job", func() bool { return !strings.Contains(p.run("__complete", "send", "job"), name) })
}

func TestTopAppliesAndUndoesAJob(t *testing.T) {
	p := newPerson(t)
	p.Run("sh", "-ec", "echo 0 >answer.txt; git init -q; git add -A; git commit -qm start")
	p.Model.Script(model.Steps(model.Shell("echo 42 > answer.txt")))
	p.run("run", "--isolate", "--timeout", "10m", "Find the answer")
	expect.InOrder(t, p.run("__complete", "jobs", "apply", "job"), "job-", "\tcompleted, unapplied: Find the answer\n")
	top := p.top()
	top.See("unapplied")
	top.Press("b")
	top.Say("fix")
	top.See("committed answer.txt")
	top.Press("q", "p", "y")
	top.See("applied answer.txt")
	expect.Equal(t, "the checkout and the branch", p.Read("answer.txt")+p.Run("git", "show", "fix:answer.txt"), "42\n42\n")
	top.Press("q", "u", "y")
	top.See("put back refs/heads/fix")
	expect.Equal(t, "the checkout", p.Read("answer.txt"), "0\n")
}
