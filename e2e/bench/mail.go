package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/tools"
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

var smallText = strings.Repeat("some words ", 28)[:300]

// agent is the server of a Grok session whose native id and name are both name.
type agent struct {
	*rig.Client
	world *rig.World
	name  string
}

func newAgent(w *rig.World, name string) *agent {
	w = w.With("GROK_SESSION_ID="+name, "AGENT_INTERCOM_SESSION_NAME="+name)
	return &agent{w.MCP(rig.AsGrok, host.Product, "mcp"), w, name}
}

func (a *agent) send(to, text string) {
	a.Call("intercom_send", model.Args{"to": to, "message": text}, nil)
}

// drain reads all of the agent's mail, and counts it.
func (a *agent) drain() (count int) {
	for more := true; more; {
		var page tools.Pending
		a.Call("intercom_pending", model.Args{"mark_read": true}, &page)
		count, more = count+len(page.Unread), page.More > 0
	}
	return count
}

// monitor starts the agent's monitor, and returns its output once it watches.
func (a *agent) monitor() (lines *bufio.Scanner, pid int) {
	command := a.world.Command(host.WakeProgram, "monitor", a.name)
	out, err := command.StdoutPipe()
	a.world.Check(cmp.Or(err, command.Start()))
	a.world.Until("the monitor", func() bool {
		var status tools.Status
		a.Call("intercom_status", model.Args{}, &status)
		return status.Route != ""
	})
	return bufio.NewScanner(out), command.Process.Pid
}

// between times run, and then tidies up outside the time.
func between(name string, run, tidy func()) subject {
	sample := timed(name, run).sample
	return subject{name, func() time.Duration {
		defer tidy()
		return sample()
	}}
}

func (b *bench) syncFloor() subject { return b.syncedAppend("a synced append", smallText) }

func (b *bench) syncedAppend(name, text string) subject {
	file, err := os.Create(b.Path("~/" + name))
	b.Check(err)
	return timed(name, func() {
		_, err := file.WriteString(text)
		b.Check(cmp.Or(err, file.Sync()))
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
	large := strings.Repeat(smallText, 800)
	b.compare(100, b.syncFloor(), b.syncedAppend("a synced append of 240 KB", large), timed("send, 240 KB", func() { alice.send("bob", large) }))
}

// wakes times a send until the monitor's line. A session takes only a few quick notices, so it goes through new ones.
func wakes(name string, sender *agent) subject {
	const quickNotices = 8
	var recipient *agent
	var lines *bufio.Scanner
	count := 0
	return subject{name, func() time.Duration {
		if count++; count%quickNotices == 1 {
			if recipient != nil {
				recipient.Close()
			}
			recipient = newAgent(sender.world, fmt.Sprint(sender.name, "-peer-", count))
			lines, _ = recipient.monitor()
		}
		time.Sleep(5 * time.Millisecond) // Everyone is asleep, as in life.
		start := time.Now()
		sent := sender.Start("intercom_send", model.Args{"to": recipient.name, "message": smallText})
		lines.Scan()
		took := time.Since(start)
		sent.Into(nil)
		sender.world.Check(lines.Err())
		recipient.drain()
		return took
	}}
}

func mailWake(b *bench) {
	wake := wakes("send to the monitor's line", newAgent(b.World, "alice"))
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
	return (&bench{a.world, b.T}).process(name, event, host.WakeProgram, "hook")
}

func mailHook(b *bench) {
	alice := newAgent(b.World, "alice")
	alice.monitor()
	b.compare(300, b.spawnFloor(), b.hook("hook", alice, smallText), b.hook("hook, after a result of 240 KB", alice, strings.Repeat(smallText, 800)))
}

func mailIdle(b *bench) {
	const watch = 10 * time.Second
	alice, bob := newAgent(b.World, "alice"), newAgent(b.World, "bob")
	_, monitor := bob.monitor()
	alice.send("bob", smallText)
	bob.drain()
	pids := []int{bob.Cmd.Process.Pid, monitor}
	before := b.cpuTime(pids...)
	time.Sleep(watch)
	b.figure("server and monitor, idle CPU", 1000*(b.cpuTime(pids...)-before).Seconds()/watch.Seconds(), "ms/s")
	b.resident("server and monitor, resident", pids...)
	b.adapterMemory()
}

func (b *bench) resident(name string, pids ...int) {
	kilobytes := 0
	for _, pid := range pids {
		size, err := strconv.Atoi(strings.TrimSpace(b.Run("ps", "-o", "rss=", "-p", strconv.Itoa(pid))))
		b.Check(err)
		kilobytes += size
	}
	b.figure(name, float64(kilobytes)*1024/1e6, "MB")
}

// cpuTime sums the threads' time on a processor. It needs Linux.
func (b *bench) cpuTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		b.Check(err)
		for _, thread := range threads {
			var spent time.Duration
			_, err := fmt.Sscan(b.Read(fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, thread.Name())), &spent)
			b.Check(err)
			total += spent
		}
	}
	return total
}

func mailThroughput(b *bench) {
	const senders, each = 8, 1000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // The processors are for the servers.
	alice, bob := newAgent(b.World, "alice"), newAgent(b.World, "bob")
	rate := func(name string, count int, run func()) {
		took := timed(name, run).sample()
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
	rate("eight senders, each waiting for its receipt", senders*each, func() {
		var all sync.WaitGroup
		for _, a := range agents {
			all.Go(func() {
				for range each {
					a.send("bob", smallText)
				}
			})
		}
		all.Wait()
	})
}
