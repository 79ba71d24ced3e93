package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
)

func init() {
	scenario("mail/start", mailStart)
	scenario("mail/send", mailSend)
	scenario("mail/wake", mailWake)
	scenario("mail/read", mailRead)
	scenario("mail/hook", mailHook)
	scenario("mail/idle", mailIdle)
	scenario("mail/throughput", mailThroughput)
}

func (b *bench) syncFloor() subject { return b.syncedAppend("a synced append", smallText) }

func (b *bench) syncedAppend(name, text string) subject {
	file, err := os.Create(b.Path("~/" + name))
	b.Check(err)
	return timed(name, func() {
		_, err := file.WriteString(text)
		b.Check(err)
		b.Check(file.Sync())
	})
}

func mailStart(b *bench) {
	newAgent(b.World, "resident")
	var started *agent
	start := between("start to initialize, joined", func() { started = newAgent(b.World, "alice") }, func() { started.Close() })
	b.compare(100, b.spawnFloor(), start)
	b.beside(30, start, b.adapterStarts())
}

func mailSend(b *bench) {
	alice, bob := newAgent(b.World, "alice"), newAgent(b.World, "bob")
	bob.monitor()
	send := timed("send, 300 bytes", func() { alice.send("bob", smallText) })
	b.compare(1000, b.syncFloor(), timed("an MCP ping", func() { alice.Request("ping", nil, nil) }), send)
	b.beside(200, send, b.amqSends(), b.adapterSends())
	b.compare(100, b.syncFloor(), b.syncedAppend("a synced append of 240 KB", largeText), timed("send, 240 KB", func() { alice.send("bob", largeText) }))
}

func mailWake(b *bench) {
	wake := wakes("send to the monitor's line", newAgent(b.World, "alice"), nil)
	b.compare(200, b.syncFloor(), wake)
	b.beside(30, wake, b.amqWakes(), b.adapterWakes())
}

func reads(name string, sender, reader *agent) subject {
	sender.send(reader.name, smallText)
	return between(name, func() { reader.drain() }, func() { sender.send(reader.name, smallText) })
}

func mailRead(b *bench) {
	w := b.With("AGENT_INTERCOM_MAX_HOPS=10000")
	alice, bob := newAgent(w, "alice"), newAgent(w, "bob")
	call := func(name, tool string, args model.Args) subject {
		return timed(name, func() { bob.Call(tool, args, nil) })
	}
	b.compare(300, timed("an MCP ping", func() { bob.Request("ping", nil, nil) }),
		reads("pending, one message", alice, bob),
		call("list", "intercom_list", model.Args{}),
		call("history, 20 messages", "intercom_history", model.Args{}),
		timed("ask, wait, reply and answer", func() {
			ask := bob.Start("intercom_ask", model.Args{"to": "alice", "message": smallText})
			alice.Call("intercom_pending", model.Args{"wait_ms": 60_000, "mark_read": true}, nil)
			alice.Call("intercom_reply", model.Args{"message": smallText}, nil)
			ask.Into(nil)
		}))
}

func (b *bench) hook(name string, a *agent, result string) subject {
	event := fmt.Sprintf(`{"hookEventName":"post_tool_use","sessionId":%q,"toolName":"read_file","toolResult":%q}`, a.name, result)
	return b.in(a.world).process(name, event, host.WakeProgram, "hook")
}

func mailHook(b *bench) {
	alice := newAgent(b.World, "alice")
	alice.monitor()
	b.compare(300, b.spawnFloor(), b.hook("hook", alice, smallText), b.hook("hook, after a result of 240 KB", alice, largeText))
}

func mailIdle(b *bench) {
	const watch = 10 * time.Second
	alice, bob := newAgent(b.World, "alice"), newAgent(b.World, "bob")
	monitor := bob.monitor()
	alice.send("bob", smallText)
	bob.drain()
	pids := []int{bob.Cmd.Process.Pid, monitor.Process.Pid}
	before := b.cpuTime(pids...)
	time.Sleep(watch)
	b.figure("server and monitor, idle CPU", 1000*(b.cpuTime(pids...)-before).Seconds()/watch.Seconds(), "ms/s")
	b.resident("server and monitor, resident", pids...)
	b.adapterMemory()
}

func mailThroughput(b *bench) {
	const senders, each = 8, 1000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // The processors are for the servers.
	alice, bob := newAgent(b.World, "alice"), newAgent(b.World, "bob")
	rate := func(name string, count int, run func()) {
		took := timeOf(run)
		if got := bob.drain(); got != count {
			b.Fatalf("%d of %d messages arrived", got, count)
		}
		b.figure(name, float64(count)/took.Seconds(), "/s")
	}
	rate("1,000 sends at once", each, func() {
		var sends []*rig.Pending
		for range each {
			sends = append(sends, alice.Start("intercom_send", model.Args{"to": "bob", "message": smallText}))
		}
		for _, send := range sends {
			send.Into(nil)
		}
	})
	var agents []*agent
	for i := range senders {
		agents = append(agents, newAgent(b.World, fmt.Sprint("sender", i)))
	}
	rate("eight senders, each waiting for its receipt", senders*each, func() { sendTogether(agents, "bob", each) })
}

// sendTogether has each agent send count messages, one after another.
func sendTogether(agents []*agent, to string, count int) {
	var all sync.WaitGroup
	for _, a := range agents {
		all.Go(func() {
			for range count {
				a.send(to, smallText)
			}
		})
	}
	all.Wait()
}
