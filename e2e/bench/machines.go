package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/e2e/fleet"
	"agent-intercom/e2e/model"
	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/relay"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
)

func init() {
	scenario("machines/wake", machinesWake)
	scenario("machines/throughput", machinesThroughput)
	scenario("machines/idle", machinesIdle)
	scenario("machines/scale", machinesScale)
}

// direct links a machine without a cable, which would add its own time.
func (b *bench) direct(hub *fleet.Hub, name string) *fleet.Machine {
	m := fleet.NewMachine(b.T, name)
	m.LiftHopLimit()
	m.Run(host.Product, "link", hub.Run(host.Product, "hub", "invite", name))
	return m
}

// barePublish is the floor: a publish that the hub has synced, over TLS, with nothing of ours at either end.
func (b *bench) barePublish(hub *fleet.Hub) subject {
	m := b.direct(hub, "floor")
	folder := nats.In(fleet.StateDir(m.World))
	link, err := folder.Read()
	b.Check(err)
	conn, err := relay.Dial(folder, link)
	b.Check(err)
	b.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	b.Check(err)
	newAgent(m.World, "resident") // Its relay empties the mailbox.
	return timed("a synced JetStream publish", func() {
		_, err := js.Publish(context.Background(), wire.MailSubject(m.Name, m.Name), []byte(smallText))
		b.Check(err)
	})
}

func machinesWake(b *bench) {
	hub := fleet.StartHub(b.T)
	alice := newAgent(b.direct(hub, "desk").World, "alice")
	b.compare(100, b.barePublish(hub), wakes("send to the remote monitor's line", alice, b.direct(hub, "laptop")))
}

func machinesThroughput(b *bench) {
	const senders, each = 4, 500 // All of them fit the recipient's limit on unread mail from one machine.
	hub := fleet.StartHub(b.T)
	desk, laptop := b.direct(hub, "desk"), b.direct(hub, "laptop")
	floor := b.barePublish(hub)
	b.figure("synced JetStream publishes, one after another", each/timeOf(func() {
		for range each {
			floor.sample()
		}
	}).Seconds(), "/s")

	bob := newAgent(laptop.World, "bob")
	var agents []*agent
	for i := range senders {
		agents = append(agents, newAgent(desk.World, fmt.Sprint("sender", i)))
		agents[i].awaitName("bob@laptop")
	}
	carriers := slices.Concat(desk.Relays(), []int{hub.Pid()}, laptop.Relays())
	before := b.cpuTime(carriers...)
	took := timeOf(func() {
		sendTogether(agents, "bob@laptop", each)
		b.Until("all to arrive", func() bool {
			var listing view.Listing
			bob.Call("intercom_list", model.Args{"include_self": true, "scope": "directory"}, &listing)
			return listing.Sessions[0].Unread == senders*each
		})
	})
	b.figure("messages through the hub, until they are stored", senders*each/took.Seconds(), "/s")
	b.figure("CPU of both relays and the hub for each", 1e6*(b.cpuTime(carriers...)-before).Seconds()/(senders*each), "µs")
	b.resident("the sending relay, resident", desk.Relays()...)
	b.resident("the receiving relay, resident", laptop.Relays()...)

	bob.drain()
	for range 20 {
		agents[0].send("bob@laptop", largeText)
	}
	for count := 0; count < 20; time.Sleep(10 * time.Millisecond) {
		count += bob.drain()
	}
	b.resident("the sending relay after 20 of 240 KB", desk.Relays()...)
	b.resident("the receiving relay after them", laptop.Relays()...)
}

func machinesIdle(b *bench) {
	const watch = 20 * time.Second
	hub := fleet.StartHub(b.T)
	desk, laptop := hub.Machine("desk"), hub.Machine("laptop")
	alice, bob := newAgent(desk.World, "alice"), newAgent(laptop.World, "bob")
	alice.awaitName("bob@laptop")
	alice.send("bob@laptop", smallText)
	b.Until("the mail", func() bool { return bob.drain() == 1 })
	time.Sleep(3 * time.Second)
	relayTime, hubTime, bytes := b.cpuTime(desk.Relays()...), b.cpuTime(hub.Pid()), desk.Cable.Carried()
	time.Sleep(watch)
	b.figure("the relay, idle CPU", 1e6*(b.cpuTime(desk.Relays()...)-relayTime).Seconds()/watch.Seconds(), "µs/s")
	b.figure("the relay, idle traffic", float64(desk.Cable.Carried()-bytes)/watch.Seconds(), "B/s")
	b.resident("the relay, resident", desk.Relays()...)
	b.figure("the hub, idle CPU", 1000*(b.cpuTime(hub.Pid())-hubTime).Seconds()/watch.Seconds(), "ms/s")
	b.resident("the hub, resident", hub.Pid())
}

func machinesScale(b *bench) {
	machines, peersEach := 50, 20
	if *quick {
		machines = 6
	}
	small, large := fleet.StartHub(b.T), fleet.StartHub(b.T)
	few, many := newAgent(b.direct(small, "desk").World, "alice"), newAgent(b.direct(large, "desk").World, "alice")
	near, far := b.direct(small, "laptop"), b.direct(large, "laptop")
	var others []*fleet.Machine
	var changers []*intercom.Session
	for i := range machines - 2 {
		others = append(others, large.Machine(fmt.Sprint("m", i)))
		changers = append(changers, b.joinPeers(others[i].World, peersEach)[0])
		others[i].Run(host.Product, "link") // This starts the relay if it has ended.
		many.awaitName(fmt.Sprintf("peer%d@m%d", peersEach-1, i))
	}
	label := fmt.Sprintf("%d machines of %d peers", machines, peersEach)
	b.compare(100, wakes("send to the remote line, 2 machines", few, near), wakes("send to the remote line, "+label, many, far))
	b.compare(500, timed("a local send, 2 machines", func() { few.send("alice", smallText) }),
		timed("a local send, "+label, func() { many.send("alice", smallText) }))

	// One machine's traffic over the same time, while the others make more and more changes.
	const watch = 10 * time.Second
	for _, changes := range []int{0, 10, 40} {
		time.Sleep(time.Second)
		before, start := others[0].Cable.Carried(), time.Now()
		for i := range changes {
			_, err := changers[1+i%(len(changers)-1)].SetSummary(fmt.Sprint("change ", i, " of ", changes))
			b.Check(err)
			time.Sleep(watch / 50)
		}
		time.Sleep(watch - time.Since(start))
		b.figure(fmt.Sprintf("one machine's traffic in %v, with %d changes", watch, changes), float64(others[0].Cable.Carried()-before)/1000, "KB")
	}
}
