package shell

import (
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestAPersonCancelsAnyonesTask(t *testing.T) {
	p := newPerson(t)
	ann, bob := p.agent("ann"), p.agent("bob")
	first := ann.send("bob", "Port the parser", "kind", "task")
	second := ann.send("bob", "Port the lexer", "kind", "task")
	bob.mail()
	p.fails(2, "cancel", "")
	p.run("cancel", "ctx-"+first, "Not", "needed")
	expect.InOrder(t, p.fails(1, "cancel", first), "no open task")
	for _, told := range []tools.Entry{ann.mail()[0], bob.mail()[0]} {
		expect.Equal(t, "the notice", []string{string(told.Status), told.ReplyTo, told.Text, told.From.Name}, []string{"cancelled", first, "Not needed", "tester"})
	}

	top := p.top()
	top.See("1 open")
	top.Press("Tab", "Tab", "c")
	top.See("Cancel what ann sent to bob?")
	top.Press("y")
	expect.Equal(t, "what top cancelled", bob.mail()[0].ReplyTo, second)
	expect.Equal(t, "tasks awaited", len(ann.status().Awaited), 0)
}

func TestAnAddressIsToldOfAReceiverThatHasGone(t *testing.T) {
	p := newPerson(t)
	bob := p.agent("bob")
	p.run("send", "--kind", "task", "bob", "Port the parser")
	bob.Kill()
	expect.InOrder(t, p.run("inbox"), "bob  notice: gone", "task for\tbob")
	expect.Lacks(t, p.run("inbox"), "notice")
}

func TestABlockedPeerIsShownRingsTheBellAndEndsAnAsk(t *testing.T) {
	p := newPerson(t)
	bob := p.agent("bob")
	top := p.top()
	top.See("1 online")
	p.Write("drawn", "")
	top.Tmux("pipe-pane", "cat >>"+host.ShellWord(p.Path("drawn")))
	root := bob.status().StateDir
	seats, err := filepath.Glob(filepath.Join(string(root), "seats", "*"))
	p.Check(err)
	p.Check(presence.Seat(seats[0]).Turn().Update(func(turn *presence.Turn) { turn.Busy, turn.Blocked = true, host.PermissionDialog }))
	top.See("1 blocked")
	p.Until("the bell", func() bool { return strings.Contains(p.Read("drawn"), "\a") })
	expect.InOrder(t, p.run("list"), "bob\tmcp\tblocked")
	expect.Equal(t, "the ending", decoded[tools.Asked](p, "ask", "--timeout", "1h", "bob", "Well?").Ended, intercom.PeerBlocked)
	expect.Equal(t, "asks that stay open", bob.status().PendingAsks, 1)
}

func TestARemedyNamesFlagsAndLeavesWhatWasTypedAlone(t *testing.T) {
	p := newPerson(t)
	expect.InOrder(t, p.fails(1, "send", "contextId", "hi"), `no peer is called "contextId"`)
	p.agent("ann").send("tester", "One", "kind", "task")
	p.agent("bob").send("tester", "Two", "kind", "task")
	p.run("inbox")
	expect.InOrder(t, p.fails(1, "reply", "--status", "completed", "done"), "choose by its id or --to")
	p.run("team", "create", "release", "ann", "bob")
	expect.Lacks(t, p.run("team", "remove", "release", "bob"), "bob")
}
