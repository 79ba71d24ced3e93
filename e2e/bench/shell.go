package main

import (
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
	alone := b.in(b.With("AGENT_INTERCOM_HOME=" + b.Path("~/alone")))
	alone.Run(host.Product, "inbox", "--as", "bob")
	b.With("AGENT_INTERCOM_SESSION_ID=bob").MCP("bench", host.Product, "mcp")
	b.compare(200, append(b.amqSends(), b.spawnFloor(),
		b.process("send, to an open session", "", host.Product, "send", "bob", smallText, "--json"),
		alone.process("send, with no session open", "", host.Product, "send", "bob", smallText, "--json"),
		b.process("--version", "", host.Product, "--version"))...)
}

// fill joins peers, and has each send mail to the next.
func (b *bench) fill(peers, messages int) []*intercom.Session {
	sessions := b.joinPeers(b.World, peers)
	for i := range messages {
		_, err := sessions[i%peers].Send(intercom.Draft{To: fmt.Sprint("peer", (i+1)%peers), Text: fmt.Sprintf("note n%d %s", i, strings.Repeat("on the work ", 25))})
		b.Check(err)
	}
	return sessions
}

func shellRead(b *bench) {
	b.fill(200, 20_000)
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
	sender := b.fill(200, 200)[0]
	send := func(to string) {
		_, err := sender.Send(intercom.Draft{To: to, Text: "news"})
		b.Check(err)
	}
	history := startReading(b.World, host.Product, "history", "--follow", "--json", "--with", "peer1", "-n", "1")
	history.awaitLine()
	b.compare(200, timed("a send", func() { send("peer2") }), timed("a send, until history --follow has printed it", func() {
		send("peer1")
		history.awaitLine()
	}))
}
