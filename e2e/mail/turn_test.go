package mail_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
)

// withoutMonitor opens a Claude whose copy of the plugin has only the waiter.
func withoutMonitor(w *rig.World) *rig.Session {
	w.Run("cp", "-R", w.Plugin(), w.Path("~/plugin"))
	w.Write("~/plugin/plugin/claude/monitors.json", "[]")
	return w.Claude("--plugin-dir", w.Path("~/plugin"))
}

func TestMailAroundTheEndOfATurnIsAnnounced(t *testing.T) {
	t.Parallel()
	const lastReply = 100 * time.Millisecond
	rounds := 5
	if *long {
		rounds = 100
	}
	for _, c := range []struct {
		host  string
		route presence.Route
		open  func(*rig.World) *rig.Session
	}{
		{"grok", presence.Leader, func(w *rig.World) *rig.Session { w.Leader(); return w.Grok("--leader") }},
		{"grok", presence.Monitor, func(w *rig.World) *rig.Session { return w.Grok() }},
		{"claude", presence.Monitor, func(w *rig.World) *rig.Session { return w.Claude("--plugin-dir", w.Plugin()) }},
		{"claude", presence.Waiter, withoutMonitor},
	} {
		t.Run(c.host+"/"+string(c.route), func(t *testing.T) {
			w := grokWorld(t)
			w.Model.Script(func(r *model.Request) model.Reply {
				reply := answering(r)
				if len(reply.Calls) == 0 {
					reply.Delay = lastReply
				}
				return reply
			})
			watcher, session := join(w, "watcher"), c.open(w)
			id, random := c.host+"-"+session.ID, rand.New(rand.NewPCG(*seed, 0))
			if watcher.sees(id, online); c.host == "grok" && c.route == presence.Monitor {
				session.Say("hello") // The monitor is started in a turn.
			}
			watcher.sees(id, idleWith(c.route))
			for round := range rounds {
				text, start := fmt.Sprintf("round %d.", round), time.Now()
				watcher.send(id, text)
				// The turn that reads this mail ends lastReply after its request, and its hooks then run.
				read := session.Await(model.After("intercom_pending"), model.Saw(text))
				if took := read.At.Sub(start); took > 25*time.Second {
					t.Fatalf("after %v it was a reminder that announced round %d", took, round)
				}
				time.Sleep(time.Duration(random.Int64N(int64(2 * lastReply))))
			}
		})
	}
}
