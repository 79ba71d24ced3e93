package main

import (
	"context"
	"fmt"
	"strings"

	"agent-intercom/intercom"
	"agent-intercom/internal/host"
)

func init() {
	scenario("shell/send", shellSend)
	scenario("shell/read", shellRead)
	scenario("shell/follow", shellFollow)
}

// shellSend compares whole processes, both of which sync. With no session open, ours is also the database's last user.
func shellSend(b *bench) {
	alone := &bench{b.With("AGENT_INTERCOM_HOME=" + b.Path("~/alone")), b.T}
	alone.Run(host.Product, "inbox", "--as", "bob")
	b.With("AGENT_INTERCOM_SESSION_ID=bob").MCP("bench", host.Product, "mcp")
	b.compare(200, append(b.amqSends(), b.spawnFloor(),
		b.process("send, to an open session", "", host.Product, "send", "bob", smallText, "--json"),
		alone.process("send, with no session open", "", host.Product, "send", "bob", smallText, "--json"),
		b.process("--version", "", host.Product, "--version"))...)
}

// crowd joins peers, which stay online, and has each send mail to the next.
func (b *bench) crowd(peers, messages int) (sessions []*intercom.Session) {
	store, err := intercom.Open(context.Background(), b.Path("~/.local/state/"+host.Product))
	b.Check(err)
	b.Cleanup(func() { store.Close() })
	for i := range peers {
		session, err := store.Join(intercom.Identity{ID: fmt.Sprint("peer", i), Host: host.Other, Cwd: b.Project})
		b.Check(err)
		b.Cleanup(session.Close)
		sessions = append(sessions, session)
	}
	for i := range messages {
		_, err := sessions[i%peers].Send(intercom.Draft{To: fmt.Sprint("peer", (i+1)%peers), Text: fmt.Sprintf("note n%d %s", i, strings.Repeat("on the work ", 25))})
		b.Check(err)
	}
	return sessions
}

func shellRead(b *bench) {
	b.crowd(200, 20_000)
	first, _, _ := strings.Cut(b.Run(host.Product, "send", "peer0", "a thread"), "\t")
	command := func(name string, args ...string) subject { return b.process(name, "", host.Product, args...) }
	b.compare(30, command("--version", "--version"),
		command("list, 200 peers", "list"),
		command("inbox", "inbox"),
		command("history, 20,000 messages", "history"),
		command("history --with", "history", "--with", "peer7"),
		command("history --thread", "history", "--thread", first),
		command("history of a rare word", "history", "n17"),
		command("history of a common word", "history", "work"))
}

func shellFollow(b *bench) {
	sender := b.crowd(200, 200)[0]
	send := func(to string) {
		_, err := sender.Send(intercom.Draft{To: to, Text: "news"})
		b.Check(err)
	}
	lines := b.lines(b.Command(host.Product, "history", "--follow", "--json", "--with", "peer1", "-n", "1"))
	lines.Scan()
	b.compare(200, timed("a send", func() { send("peer2") }), timed("a send, until history --follow has printed it", func() {
		if send("peer1"); !lines.Scan() {
			b.Fatalf("history --follow has ended")
		}
	}))
}
