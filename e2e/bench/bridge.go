package main

import (
	"fmt"
	"time"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/broker/brokertest"
	"agent-intercom/intercom/view"
)

func init() {
	scenario("bridge/cost", bridgeCost)
	scenario("bridge/crossing", bridgeCrossing)
}

func (b *bench) broker(dir string) *brokertest.Broker {
	return brokertest.Start(b.T, b.Path(dir+"/intercom/broker.sock"), brokertest.Options{})
}

// bridgeCost times our own mail with the bridge off, with no broker, and with one.
func bridgeCost(b *bench) {
	const watch = 10 * time.Second
	b.broker("~/p").Join("pi-1", "Pi", "")
	var starts, sends []subject
	var idlers []*agent
	states := []string{"bridge off", "no broker", "on a broker"}
	for i, w := range []*rig.World{b.With("AGENT_INTERCOM_BRIDGE=off"), b.World, b.With("PI_CODING_AGENT_DIR=" + b.Path("~/p"))} {
		w = w.With("AGENT_INTERCOM_HOME=" + b.Path(fmt.Sprint("~/state", i)))
		alice, bob := newAgent(w, "alice"), newAgent(w, "bob")
		var started *agent
		starts = append(starts, between("start, "+states[i], func() { started = newAgent(w, "carol") }, func() { started.Close() }))
		sends = append(sends, timed("send, "+states[i], func() { alice.send("bob", smallText) }))
		idlers = append(idlers, bob)
	}
	var before []time.Duration
	for _, idler := range idlers {
		before = append(before, b.cpuTime(idler.Cmd.Process.Pid))
	}
	time.Sleep(watch)
	for i, idler := range idlers {
		b.figure("idle CPU, "+states[i], 1000*(b.cpuTime(idler.Cmd.Process.Pid)-before[i]).Seconds()/watch.Seconds(), "ms/s")
	}
	b.compare(100, starts...)
	b.compare(1000, sends...)
}

func bridgeCrossing(b *bench) {
	const burst, spacing = 600, 20 * time.Millisecond // Slow enough for the rate not to count.
	alice := newAgent(b.World, "alice")
	var theirs *brokertest.Peer
	b.figure("from a broker's start to joining it", timeOf(func() {
		theirs = b.broker("~/.pi/agent").Join("pi-1", "Pi", "")
		alice.awaitPeer("a peer of the broker", func(view.Session) bool { return true })
	}).Seconds(), "s")

	var in, out int
	rest := func() { time.Sleep(spacing) }
	b.compare(200, b.syncFloor(),
		between("their send, until we have acknowledged it", func() {
			in++
			theirs.Send("grok-alice", brokertest.Text(fmt.Sprint(in), smallText))
		}, rest),
		between("our send, until they have it", func() {
			out++
			alice.send("pi", smallText)
			theirs.Mail(out)
		}, rest))
	b.figure("a burst of 600, until they have it", timeOf(func() {
		for range burst {
			alice.send("pi", smallText)
		}
		theirs.Mail(out + burst)
	}).Seconds(), "s")
}
