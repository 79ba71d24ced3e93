package main

import (
	"slices"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/grok"
)

func init() { scenario("hosts/wake", hostsWake) }

// hostsWake times a send until an idle real host asks its model what to do about it.
func hostsWake(b *bench) {
	const notice = "unread. Call intercom_pending"
	b.InstallGrok()
	b.Setup()
	b.Leader()
	b.Run("cp", "-R", b.Plugin(), b.Path("~/no-monitor"))
	b.Write("~/no-monitor/plugin/claude/monitors.json", "[]")
	b.Model.Script(func(r *model.Request) model.Reply {
		switch {
		case r.Has(notice):
			return model.Intercom("intercom_pending", model.Args{"mark_read": true})
		case r.Has("start the monitor"):
			return model.Call("monitor", model.Args{"command": b.Installed(host.WakeProgram) + " monitor " + r.Session, "description": "inbox", "persistent": true})
		}
		return model.Say("ok")
	})
	alice := newAgent(b.World, "alice")
	wake := func(name string, kind host.Kind, route presence.Route, session *rig.Session) subject {
		id := string(kind) + "-" + session.ID
		return subject{name, func() time.Duration {
			b.Until(name+" to be idle", func() bool {
				var listing tools.Listing
				alice.Call("intercom_list", model.Args{}, &listing)
				return slices.ContainsFunc(listing.Sessions, func(s tools.Session) bool {
					return s.ID == id && s.Route == route && s.Activity != "busy" && s.Unread == 0
				})
			})
			time.Sleep(time.Second) // The last turn's side requests end, and the hosts' event limit recovers.
			start := time.Now()
			alice.send(id, smallText)
			return session.Await(model.Saw(notice), func(r *model.Request) bool { return r.At.After(start) }).At.Sub(start)
		}}
	}
	inProcess := b.Grok()
	inProcess.Say("start the monitor")
	b.compare(10,
		wake("Grok, leader", grok.Kind, presence.Leader, b.Grok("--leader")),
		wake("Grok, monitor", grok.Kind, presence.Monitor, inProcess),
		wake("Claude Code, monitor", claude.Kind, presence.Monitor, b.Claude("--plugin-dir", b.Plugin())),
		wake("Claude Code, waiter", claude.Kind, presence.Waiter, b.Claude("--plugin-dir", b.Path("~/no-monitor"))))
}
