package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agent-intercom/e2e/fleet"
	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
)

var (
	smallText = strings.Repeat("some words ", 28)[:300]
	largeText = strings.Repeat(smallText, 800)
)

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
		var page view.Pending
		a.Call("intercom_pending", model.Args{"mark_read": true}, &page)
		count, more = count+len(page.Unread), page.More > 0
	}
	return count
}

// awaitPeer waits until the agent lists a peer that matches, and returns it.
func (a *agent) awaitPeer(what string, matches func(view.Session) bool) (found view.Session) {
	a.world.Until(what, func() bool {
		for offset, more := 0, true; more; {
			var listing view.Listing
			a.Call("intercom_list", model.Args{"offset": offset}, &listing)
			if i := slices.IndexFunc(listing.Sessions, matches); i >= 0 {
				found = listing.Sessions[i]
				return true
			}
			offset, more = listing.NextOffset, listing.NextOffset > 0
		}
		return false
	})
	return found
}

func (a *agent) awaitName(name string) {
	a.awaitPeer(name, func(s view.Session) bool { return s.Name == name })
}

// monitor starts the agent's monitor, and returns once it watches.
func (a *agent) monitor() *output {
	monitor := startReading(a.world, host.WakeProgram, "monitor", a.name)
	a.world.Until("the monitor", func() bool {
		var status view.Session
		a.Call("intercom_status", model.Args{}, &status)
		return status.Route != ""
	})
	return monitor
}

// wakes times a send until the recipient's monitor prints its line. The recipient is on a linked machine or, if that is nil,
// beside the sender. A session takes only a few quick notices, so new recipients take turns.
func wakes(name string, sender *agent, far *fleet.Machine) subject {
	const quickNotices = 8
	world, suffix, rest := sender.world, "", 5*time.Millisecond
	if far != nil {
		world, suffix, rest = far.World, "@"+far.Name, 200*time.Millisecond // The last message's receipts must cross too.
	}
	var recipient *agent
	var monitor *output
	count := 0
	return subject{name, func() time.Duration {
		if count%quickNotices == 0 {
			if recipient != nil {
				recipient.Close()
			}
			recipient = newAgent(world, fmt.Sprint(sender.name, "-peer-", count))
			monitor = recipient.monitor()
			sender.awaitPeer("the recipient", func(s view.Session) bool { return s.Name == recipient.name+suffix && s.Route != "" })
		}
		count++
		time.Sleep(rest) // Every process goes back to sleep, as between real messages.
		start := time.Now()
		sent := sender.Start("intercom_send", model.Args{"to": recipient.name + suffix, "message": smallText})
		monitor.awaitLine()
		took := time.Since(start)
		sent.Into(nil)
		recipient.drain()
		return took
	}}
}

// joinPeers puts peer0, peer1 and so on online in a world. They live in this process, since hundreds of servers would
// measure only the box.
func (b *bench) joinPeers(w *rig.World, count int) (sessions []*intercom.Session) {
	store, err := intercom.Open(context.Background(), fleet.StateDir(w))
	b.Check(err)
	b.Cleanup(func() { _ = store.Close() })
	for i := range count {
		session, err := store.Join(intercom.Identity{ID: fmt.Sprint("peer", i), Host: host.Other, Cwd: w.Project})
		b.Check(err)
		b.Cleanup(session.Close)
		sessions = append(sessions, session)
	}
	return sessions
}
