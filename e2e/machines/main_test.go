// Package machines_test tests mail between machines, through real processes and a real hub or cluster.
package machines_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"agent-intercom/e2e/fleet"
	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
)

var (
	long = flag.Bool("long", false, "run the fault tests at full size")
	seed = flag.Uint64("seed", 1, "for the fault tests' random choices")
)

func TestMain(m *testing.M) {
	// Several tests mostly wait for a timeout or an election, so more run at once than a small machine has processors.
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	rig.Main(m)
}

type args = model.Args

// pair starts a hub with two machines.
func pair(t *testing.T) (hub *fleet.Hub, desk, laptop *fleet.Machine) {
	t.Helper()
	t.Parallel()
	hub = fleet.StartHub(t)
	return hub, hub.Machine("desk"), hub.Machine("laptop")
}

// peer is a server process that the test drives as a host would.
type peer struct {
	*rig.Client
	w *rig.World
}

// join starts the server of the session with this name, which is also its id.
func join(m *fleet.Machine, name string) peer {
	return peer{m.With("AGENT_INTERCOM_SESSION_ID="+name, "AGENT_INTERCOM_SESSION_NAME="+name).MCP("test", host.Product, "mcp"), m.World}
}

func call[Result any](p peer, tool string, arguments args) (result Result) {
	p.Call("intercom_"+tool, arguments, &result)
	return result
}

func (p peer) send(to, text string) view.Sent {
	return call[view.Sent](p, "send", args{"to": to, "message": text})
}

// awaitMail reads until count messages have come.
func (p peer) awaitMail(count int) (mail []view.Entry) {
	p.w.Until("mail", func() bool {
		mail = append(mail, call[view.Pending](p, "pending", args{"mark_read": true, "wait_ms": 1000}).Unread...)
		return len(mail) >= count
	})
	return mail
}

// sees waits until a peer of this name or id is listed as online, or as offline.
func (p peer) sees(name string, online bool) (found view.Session) {
	began := time.Now()
	p.w.Until(fmt.Sprintf("%s to be listed with online %v", name, online), func() bool {
		time.Sleep(time.Since(began) / 20) // Some waits take half a minute, and each look costs CPU.
		return slices.ContainsFunc(call[view.Listing](p, "list", args{"include_offline": true}).Sessions, func(s view.Session) bool {
			found = s
			return (s.Name == name || s.ID == name) && s.Online == online
		})
	})
	return found
}

// awaitState waits until the history shows a message in a state.
func (p peer) awaitState(id string, state intercom.Progress) (found view.Record) {
	p.w.Until(id+" to be "+string(state), func() bool {
		return slices.ContainsFunc(call[view.History](p, "history", args{}).Messages, func(r view.Record) bool {
			found = r
			return r.ID == id && r.State == state
		})
	})
	return found
}

// shell runs a command with --json, which must succeed.
func shell[Result any](w *rig.World, arguments ...string) (result Result) {
	w.Check(decode(w.Run(host.Product, append(arguments, "--json")...), &result))
	return result
}

func decode(text string, into any) error { return json.Unmarshal([]byte(text), into) }

func texts(entries []view.Entry) (found []string) {
	for _, entry := range entries {
		found = append(found, entry.Text)
	}
	return found
}

// fails runs a command that must fail, and returns what it said.
func fails(t *testing.T, w *rig.World, arguments ...string) string {
	t.Helper()
	out := w.Try("", host.Product, arguments...)
	if out.Status == 0 {
		t.Errorf("%s succeeded: %s", arguments, out.Stdout)
	}
	return out.Stdout + out.Stderr
}
