package machines_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"agent-intercom/e2e/fleet"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

// stream is numbered mail from one peer to another, which must arrive once and in order.
type stream struct {
	t              *testing.T
	from, to       *peer
	address        string
	sent, received int
	last           string
}

func (s *stream) send(count int) {
	for range count {
		s.last = s.from.send(s.address, strconv.Itoa(s.sent)).MessageID
		s.sent++
	}
}

// read takes what has arrived, and waits until at most behind messages have not.
func (s *stream) read(behind int) {
	s.t.Helper()
	s.to.w.Until(fmt.Sprintf("%d messages for %s", s.sent-behind, s.address), func() bool {
		for more := true; more; {
			page := call[view.Pending](*s.to, "pending", args{"mark_read": true})
			for _, entry := range page.Unread {
				if entry.Text != strconv.Itoa(s.received) {
					s.t.Fatalf("%s got %q in place of %d", s.address, entry.Text, s.received)
				}
				s.received++
			}
			more = page.More > 0
		}
		return s.sent-s.received <= behind
	})
}

// finish waits for the rest. Once the last is known as read, any repeat of an earlier one would have come too.
func (s *stream) finish() {
	s.t.Helper()
	s.read(0)
	s.from.w.Until("the last to be known as read", func() bool {
		return call[view.History](*s.from, "history", args{"message_id": s.last}).Messages[0].State == intercom.Read
	})
	s.read(0)
}

func bothWays(t *testing.T, lead, worker *peer) []*stream {
	t.Helper()
	lead.sees("worker@laptop", true)
	worker.sees("lead@desk", true)
	return []*stream{{t: t, from: lead, to: worker, address: "worker@laptop"}, {t: t, from: worker, to: lead, address: "lead@desk"}}
}

func TestMailArrivesOnceAndInOrderThroughFaults(t *testing.T) {
	hub, desk, laptop := pair(t)
	desk.LiftHopLimit()
	laptop.LiftHopLimit()
	rounds, each := 14, 10
	if *long {
		rounds, each = 200, 25
	}
	machines, names := []*fleet.Machine{desk, laptop}, []string{"lead", "worker"}
	peers := []peer{join(desk, "lead"), join(laptop, "worker")}
	streams := bothWays(t, &peers[0], &peers[1])
	// Each fault begins while mail is on its way, and returns what ends it.
	faults := []func(i int) (end func()){
		func(i int) func() { machines[i].KillRelay(); return func() {} },
		func(i int) func() { machines[i].Cable.Reset(); return func() {} },
		func(i int) func() { machines[i].Cable.Cut(); return machines[i].Cable.Mend },
		func(i int) func() {
			machines[i].Cable.Cut()
			return func() { machines[i].Cable.Reset(); machines[i].Cable.Mend() }
		},
		func(i int) func() { peers[i].Kill(); peers[i] = join(machines[i], names[i]); return func() {} },
		func(int) func() { hub.Kill(); return hub.Restart },
		func(int) func() { hub.Kill(); hub.LoseMessages(); return hub.Restart },
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	var order []int
	for range rounds {
		if len(order) == 0 {
			order = random.Perm(len(faults))
		}
		for _, s := range streams {
			s.send(each)
		}
		end := faults[order[0]](random.IntN(2))
		order = order[1:]
		for _, s := range streams {
			s.send(each)
		}
		end()
		for _, s := range streams {
			s.read(random.IntN(4) * each)
		}
	}
	for _, s := range streams {
		s.finish()
	}
	t.Logf("%d messages went through %d faults", streams[0].sent+streams[1].sent, rounds)
}

func TestMailOutlastsASleepAndAHubThatLosesIt(t *testing.T) {
	hub, desk, laptop := pair(t)
	lead, worker := join(desk, "lead"), join(laptop, "worker")
	s := bothWays(t, &lead, &worker)[0]
	laptop.Cable.Cut()
	hub.Kill()
	hub.Restart()
	desk.Until("the relay to be back", func() bool { return desk.Try("", host.Product, "link").Status == 0 })
	expect.Has(t, lead.send("worker@laptop", "0").Note, "waiting for the machine laptop")
	s.sent++
	s.send(5)
	lead.awaitState(s.last, intercom.Sent)

	hub.Kill()
	hub.LoseMessages()
	hub.Restart()
	// A test cannot set the clock. So the desk's mail is made a year old, and the laptop's times lie a year ahead.
	const year = 365 * 24 * time.Hour
	for m, shift := range map[*fleet.Machine]time.Duration{desk: -year, laptop: year} {
		db, err := sql.Open("sqlite", fleet.StateDir(m.World)+"/intercom.db?_pragma=busy_timeout(60000)")
		m.Check(err)
		_, err = db.ExecContext(t.Context(), `UPDATE messages SET sent_at = sent_at + ?1;
			UPDATE peers SET started_at = started_at + ?1, active_at = active_at + ?1; UPDATE upkeep SET pruned_at = pruned_at + ?1`, shift.Milliseconds())
		m.Check(err)
		m.Check(db.Close())
	}
	s.send(200) // This may be more than the hub keeps for one sender.
	laptop.Cable.Reset()
	laptop.Cable.Mend()
	s.finish()
}

func TestAStoppedHubDelaysNoLocalMail(t *testing.T) {
	hub, desk, laptop := pair(t)
	lead, worker := join(desk, "lead"), join(laptop, "worker")
	s := bothWays(t, &lead, &worker)[0]
	hub.Check(syscall.Kill(hub.Pid(), syscall.SIGSTOP))
	// The hub stays stopped until all this is done, so a step that waited for it would never end.
	s.send(20)
	desk.KillRelay()
	neighbour := join(desk, "neighbour")
	lead.send("neighbour", "by a session")
	desk.Run(host.Product, "send", "neighbour", "by the shell")
	expect.Equal(t, "local mail", texts(neighbour.awaitMail(2)), []string{"by a session", "by the shell"})
	hub.Check(syscall.Kill(hub.Pid(), syscall.SIGCONT))
	s.finish()
}
