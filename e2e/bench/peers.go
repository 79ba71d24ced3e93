package main

import (
	"time"

	"agent-intercom/e2e/model"
)

// The subjects here are those of other products. Each is left out unless -peer names its program:
// amq is AMQ's command, and intercom and intercom-monitor are an Agent Intercom adapter's server and monitor.

// queue is a world in which AMQ knows alice and bob.
func (b *bench) queue() *bench {
	queue := b.in(b.With("AMQ_NO_UPDATE_CHECK=1", "AM_ROOT="+b.Path("~/queue")))
	queue.Run(peers["amq"], "init", "--root", b.Path("~/queue"), "--agents", "alice,bob")
	return queue
}

func (b *bench) amqSends() []subject {
	if peers["amq"] == "" {
		return nil
	}
	return []subject{b.queue().amqSend()}
}

func (b *bench) amqSend() subject {
	return b.process("AMQ's send", "", peers["amq"], "send", "--me", "alice", "--to", "bob", "--body", smallText, "--json")
}

func (b *bench) amqWakes() []subject {
	if peers["amq"] == "" {
		return nil
	}
	queue := b.queue()
	return []subject{{"AMQ's send to its watch's line", func() time.Duration {
		watch := startReading(queue.World, peers["amq"], "watch", "--me", "bob", "--timeout", "60s", "--json")
		time.Sleep(100 * time.Millisecond) // It does not say when it is watching.
		took := timeOf(func() {
			queue.amqSend().sample()
			watch.awaitLine()
		})
		b.Check(watch.Wait())
		queue.Run(peers["amq"], "drain", "--me", "bob")
		return took
	}}}
}

// adapter starts an Agent Intercom server. Its broker is in a folder where our servers do not look.
func (b *bench) adapter(name string) *agent {
	w := b.With("CLAUDE_INTERCOM_SESSION_ID="+name, "CLAUDE_INTERCOM_NAME="+name, "CLAUDE_INTERCOM_INBOX="+b.Path("~/"+name+".jsonl"), "PI_CODING_AGENT_DIR="+b.Path("~/pi"))
	return &agent{w.MCP("bench", peers["intercom"]), w, name}
}

// adapters returns two Agent Intercom servers that have joined their broker.
func (b *bench) adapters() (alice, bob *agent) {
	alice, bob = b.adapter("alice"), b.adapter("bob")
	alice.Call("intercom_list", model.Args{}, nil)
	bob.Call("intercom_list", model.Args{}, nil)
	return alice, bob
}

func (b *bench) adapterStarts() []subject {
	if peers["intercom"] == "" {
		return nil
	}
	b.adapters()
	var started *agent
	return []subject{between("Agent Intercom's start", func() { started = b.adapter("carol") }, func() { started.Kill() })}
}

func (b *bench) adapterSends() []subject {
	if peers["intercom"] == "" {
		return nil
	}
	const pace = 20 * time.Millisecond // Its broker disconnects a faster sender.
	alice, _ := b.adapters()
	return []subject{between("Agent Intercom's send, not stored", func() { alice.send("bob", smallText) }, func() { time.Sleep(pace) })}
}

func (b *bench) adapterWakes() []subject {
	if peers["intercom"] == "" || peers["intercom-monitor"] == "" {
		return nil
	}
	alice, bob := b.adapters()
	monitor := startReading(bob.world, peers["intercom-monitor"])
	time.Sleep(2 * time.Second) // It does not say when it is watching.
	var phase time.Duration
	return []subject{between("Agent Intercom's send to its monitor's line", func() {
		alice.send("bob", smallText)
		monitor.awaitLine()
	}, func() { // It polls, so sends must not keep step with it.
		phase = (phase + 137*time.Millisecond) % time.Second
		time.Sleep(phase)
	})}
}

func (b *bench) adapterMemory() {
	if peers["intercom"] == "" || peers["intercom-monitor"] == "" {
		return
	}
	alice, bob := b.adapters()
	monitor := startReading(bob.world, peers["intercom-monitor"])
	time.Sleep(2 * time.Second)
	alice.send("bob", smallText)
	monitor.awaitLine()
	b.resident("Agent Intercom's, without its broker", bob.Cmd.Process.Pid, monitor.Process.Pid)
}
