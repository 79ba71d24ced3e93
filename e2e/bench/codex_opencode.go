package main

import (
	"slices"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/codex"
	"agent-intercom/internal/host/opencode"
)

func init() { scenario("hosts/wake-codex-opencode", codexAndOpenCodeWake) }

// codexAndOpenCodeWake times a send until an idle window asks its model what to do about it.
// The round of warming up is each window's first turn.
func codexAndOpenCodeWake(b *bench) {
	b.InstallCodex()
	b.Setup()
	b.Model.Script(func(r *model.Request) model.Reply {
		if r.Has(presence.Automated) {
			return model.Intercom("intercom_pending", model.Args{"mark_read": true})
		}
		return model.Say("ok")
	})
	alice := newAgent(b.World, "alice")
	wake := func(name string, kind host.Kind) subject {
		return subject{name, func() time.Duration {
			var id string
			b.Until(name+" to be idle", func() bool {
				var listing view.Listing
				alice.Call("intercom_list", model.Args{}, &listing)
				return slices.ContainsFunc(listing.Sessions, func(s view.Session) bool {
					id = s.ID
					return s.Host == kind && s.Route != "" && s.Activity != presence.Busy && s.Unread == 0
				})
			})
			time.Sleep(time.Second) // The last turn's side requests end, and the limit on notices recovers.
			start := time.Now()
			alice.send(id, smallText)
			return b.Await(func(r *model.Request) bool { return r.Host == kind && r.At.After(start) }).At.Sub(start)
		}}
	}
	b.Codex()
	b.OpenCode()
	b.compare(10, wake("Codex, daemon", codex.Kind), wake("OpenCode, plugin", opencode.Kind))
}
