package shell

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestAnAddressOutlastsItsCommandAndIsMarked(t *testing.T) {
	p := newPerson(t)
	bob := p.agent("bob")
	expect.InOrder(t, p.run("send", "bob", "two", "words"), "\tbob\tonline: stored, but the peer cannot be woken")
	got := bob.mail()[0]
	expect.Equal(t, "sender", got.From, tools.Party{ID: "shell-tester", Name: "tester", Origin: "shell"})
	expect.Equal(t, "text", got.Text, "two words")
	bob.Call("intercom_reply", args{"contextId": got.ContextID, "message": "heard"}, nil)
	expect.InOrder(t, p.run("inbox", "--peek"), "bob  reply", "\n  heard\n")
	expect.InOrder(t, p.run("inbox", "--as", "TESTER"), "heard")
	expect.Equal(t, "a second reading", p.run("inbox"), "")

	for i, command := range []string{"list", "inbox", "history", "team"} {
		name := fmt.Sprint("made", i)
		p.run(command, "--as", name)
		bob.send(name, "for "+name)
		expect.Equal(t, command+" made an address", decoded[tools.Pending](p, "inbox", "--as", name).Unread[0].Text, "for "+name)
	}
}

func TestNamesOfAgentsAndJobsAreRefused(t *testing.T) {
	p := newPerson(t)
	bob := p.agent("Bob")
	id := bob.status().SessionID
	for _, name := range []string{"bob", id, "job-1234abcd", "grok-0199", "Claude-x", "@team", "", "a\nb"} {
		p.fails(1, "send", "--as", name, "Bob", "hello")
	}
	expect.Equal(t, "unread", bob.status().Unread, 0)
	bob.Close()
	expect.InOrder(t, p.fails(1, "inbox", "--as", "bob"), "choose another with --as")

	p.run("list", "--as", "carol")
	carol := p.agent("carol")
	p.run("send", "carol", "for the agent")
	expect.Equal(t, "an agent that took the name later", carol.mail()[0].Text, "for the agent")
	expect.InOrder(t, p.fails(1, "inbox", "--as", "carol"), "--as shell-carol")
	p.run("inbox", "--as", "shell-carol")
}

func TestCommandsShareAnAddress(t *testing.T) {
	p := newPerson(t)
	bob := p.agent("bob")
	var senders sync.WaitGroup
	for i := range 12 {
		senders.Go(func() { expect.Equal(t, "status", p.Try("", host.Product, "send", "bob", fmt.Sprint(i)).Status, 0) })
	}
	senders.Wait()
	expect.Equal(t, "messages", len(bob.mail()), 12)
}

func TestCommandsAloneKeepTheLogSmall(t *testing.T) {
	p := newPerson(t)
	for range 30 {
		p.run("send", "tester", strings.Repeat("x", 50_000))
	}
	if log, err := os.Stat(p.Path("~/.local/state/agent-intercom/intercom.db-wal")); err == nil && log.Size() > 1<<20 {
		t.Errorf("the log has %d bytes", log.Size())
	}
	expect.Equal(t, "messages", len(decoded[tools.Pending](p, "inbox").Unread), 30)
}

func TestTextFromStandardInputAndFiles(t *testing.T) {
	p := newPerson(t)
	bob := p.agent("bob")
	p.Write("notes.txt", "\ufeffattached\n")
	expect.Equal(t, "status", p.Try("\ufeffone\r\ntwo\n", host.Product, "send", "bob", "-", "--attach", "notes.txt").Status, 0)
	got := bob.mail()[0]
	expect.Equal(t, "texts", []string{got.Text, got.Attachments[0].Content}, []string{"one\r\ntwo\n", "attached\n"})
	expect.InOrder(t, p.run("history"), "  one\n  two\n", "file: notes.txt", "attached")

	largest := strings.Repeat("x", intercom.MaxText)
	for input, cause := range map[string]string{largest + "x": "limit of 262144", "\xff\xfeh\x00": "not UTF-8", "": "blank"} {
		expect.InOrder(t, p.Try(input, host.Product, "send", "bob", "-").Stderr, cause)
	}
	expect.InOrder(t, p.fails(1, "send", "bob", "hi", "--attach", "/dev/zero"), "over the limit")
	expect.Equal(t, "unread after refusals", bob.status().Unread, 0)
	p.Try(largest, host.Product, "send", "tester", "-")
	expect.InOrder(t, p.run("inbox"), largest)
}

func TestAskAndReply(t *testing.T) {
	p := newPerson(t)
	bob := p.agent("bob")
	wait := p.start("answer", "ask", "bob", "Ready?")
	bob.Call("intercom_reply", args{"askId": bob.mail()[0].AskID, "message": "Quite"}, nil)
	expect.Equal(t, "status", wait(), 0)
	expect.Equal(t, "output", p.Read("answer"), "Quite\n")

	expect.InOrder(t, p.fails(4, "ask", "--timeout", "20ms", "--as", "ci", "bob", "Later?"), "stays open", "inbox --wait 1h --as ci")
	wait = p.start("late", "inbox", "--as", "ci", "--wait", "1m")
	p.Until("the address to listen", func() bool { return strings.Contains(p.run("list"), "ci\tshell\tonline\twait") })
	bob.Call("intercom_reply", args{"askId": bob.mail()[0].AskID, "message": "Late"}, nil)
	expect.Equal(t, "status", wait(), 0)
	expect.InOrder(t, p.Read("late"), "Late")
	p.fails(4, "inbox", "--wait", "10ms")

	asking := bob.Start("intercom_ask", args{"to": "tester", "message": "Which?", "kind": "needs_advisor", "options": []string{"red", "blue"}, "timeout_ms": 60_000})
	expect.InOrder(t, p.run("inbox", "--wait", "1m"), "needs_advisor", "Which?", "1. red", "2. blue")
	id, _, _ := strings.Cut(p.run("inbox"), "\tasked by\tbob\tWhich?")
	expect.InOrder(t, p.fails(2, "reply", id), "give the TEXT")
	expect.InOrder(t, p.fails(1, "reply", "dark", "blue"), "put the text in quotes")
	others := bob.send("ci", "Not for the tester")
	expect.InOrder(t, p.fails(2, "reply", others), "give the TEXT")
	p.run("reply", "blue")
	var asked tools.Asked
	asking.Into(&asked)
	expect.Equal(t, "answer", []string{asked.Reply.Content.Text, asked.Reply.From.Origin}, []string{"blue", "shell"})

	first := bob.send("tester", "Sign it", "kind", "task")
	bob.send("tester", "Ship it", "kind", "task")
	p.run("inbox")
	expect.InOrder(t, p.fails(1, "reply", "--status", "completed", "done"), "choose by its id or --which")
	p.run("reply", "--status", "failed", first, "No", "pen")
	result := bob.mail()[0]
	expect.Equal(t, "result", []string{string(result.Status), result.Text}, []string{"failed", "No pen"})
}

func TestMailThatCouldNotBePrintedStaysUnread(t *testing.T) {
	p := newPerson(t)
	p.run("send", "tester", "keep me")
	expect.Equal(t, "status", p.Try("", "sh", "-c", "agent-intercom inbox 1</dev/null").Status, 1)
	expect.InOrder(t, p.run("inbox"), "keep me")
}

func TestHistory(t *testing.T) {
	p := newPerson(t)
	ann, bob := p.agent("ann"), p.agent("bob")
	root := ann.send("bob", "The parser is crashing")
	ann.send("bob", "Lunch?")
	bob.Call("intercom_reply", args{"contextId": root, "message": "Fixed it"}, nil)
	p.run("send", "ann", "A parser question")
	texts := func(words ...string) (all []string) {
		for _, record := range decoded[tools.History](p, append([]string{"history"}, words...)...).Messages {
			all = append(all, record.Text)
		}
		return all
	}
	expect.InOrder(t, p.run("history"), "ann → bob", "crashing", "Lunch?", "bob → ann  reply", "tester (shell) → ann")
	expect.Equal(t, "search", texts("crash", "Parser"), []string{"The parser is crashing"})
	expect.Equal(t, "search syntax", texts("--search", `parser" OR "lunch`), nil)
	expect.Equal(t, "thread", texts("--thread", root), []string{"Fixed it", "The parser is crashing"})
	expect.Equal(t, "with", texts("--with", "bob", "parser"), []string{"The parser is crashing"})
	expect.Equal(t, "own", texts("--as", "tester"), []string{"A parser question"})
	expect.Equal(t, "second page", texts("-n", "2", "--before", decoded[tools.History](p, "history", "-n", "2").NextBefore), []string{"Lunch?", "The parser is crashing"})
	expect.Equal(t, "another scope", p.with("AGENT_INTERCOM_SCOPE_ID=another-scope-0123").run("history"), "")
	expect.InOrder(t, p.fails(1, "history", "--thread", "nonsense"), "take an id from the history")

	p.start("followed", "history", "--follow", "-n", "1", "parser")
	p.Until("the backlog", func() bool { return strings.Contains(p.Read("followed"), "A parser question") })
	expect.InOrder(t, ann.Try("intercom_list", args{"include_offline": true}).Text, `"name":"tester"`, `"status":"offline"`)
	ann.send("bob", "Dinner?")
	for i := range 70 {
		ann.send("bob", fmt.Sprintf("parser %d.", i))
	}
	p.Until("new mail", func() bool { return strings.Contains(p.Read("followed"), "parser 69.") })
	expect.Equal(t, "messages followed", strings.Count(p.Read("followed"), "→"), 71)
	expect.Equal(t, "bob's unread", bob.status().Unread, 72) // all but the one that he replied to
}

func TestFollowersSayWhenTheDatabaseIsGone(t *testing.T) {
	p := newPerson(t)
	p.run("send", "tester", "the last word")
	wait := p.start("followed", "history", "--follow")
	p.Until("the backlog", func() bool { return strings.Contains(p.Read("followed"), "the last word") })
	top := p.SizedTerminal(80, 24, "sh", "-c", "agent-intercom top; read wait")
	top.See("the last word")
	p.Check(os.Remove(p.Path("~/.local/state/agent-intercom/intercom.db")))
	expect.Equal(t, "status", wait(), 1)
	expect.InOrder(t, p.Read("followed"), "moved or deleted")
	top.See("moved or deleted")
}

func TestTeams(t *testing.T) {
	p := newPerson(t)
	ann, bob := p.agent("ann"), p.agent("bob")
	expect.InOrder(t, p.run("team", "create", "release", "ann", "--work", "Ship"), "release\ttester\tshell\tmanager", "release\tann\tmcp\tmember")
	p.run("team", "add", "release", "bob")
	p.run("team", "join", "release", "--as", "ci")
	expect.Equal(t, "lines", strings.Count(p.run("send", "@release", "Freeze"), "\n"), 3)
	expect.Equal(t, "last mail", []string{ann.mail()[1].Text, bob.mail()[1].Team}, []string{"Freeze", "release"})
	p.run("team", "leave", "release", "--as", "ci")
	expect.Equal(t, "members", len(decoded[tools.Teams](p, "team").Teams[0].Members), 3)
	expect.Equal(t, "teams", p.run("team", "list"), "release\n")
}
