package main

import (
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/codex"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/opencode"
)

func init() {
	scenario("hosts/wake", hostsWake)
	scenario("hosts/wake-codex-opencode", codexAndOpenCodeWake)
}

// awaitIdle waits until a peer that matches can be woken and has nothing to do, and returns its id.
func (a *agent) awaitIdle(matches func(view.Session) bool) string {
	return a.awaitPeer("an idle host", func(s view.Session) bool {
		return matches(s) && s.Route != "" && s.Activity != presence.Busy && s.Unread == 0
	}).ID
}

// hostWakes times a send until an idle real host asks its model what to do about it. The host must be the only peer that matches.
func (b *bench) hostWakes(name string, sender *agent, matches func(view.Session) bool) subject {
	return subject{name, func() time.Duration {
		id := sender.awaitIdle(matches)
		time.Sleep(time.Second) // The last turn's side requests end, and the limit on notices recovers.
		start := time.Now()
		sender.send(id, smallText)
		return b.Await(model.Saw(notice), func(r *model.Request) bool { return r.At.After(start) }).At.Sub(start)
	}}
}

// notice is a part of every notice of mail.
const notice = "unread. Call "

// readMail is a model that reads its mail, and otherwise does nothing.
func readMail(r *model.Request) model.Reply {
	if r.Has(notice) {
		return model.Intercom("intercom_pending", model.Args{"mark_read": true})
	}
	return model.Say("ok")
}

func ofHost(kind host.Kind) func(view.Session) bool {
	return func(s view.Session) bool { return s.Host == kind }
}

func hostsWake(b *bench) {
	b.InstallGrok()
	b.Setup()
	b.Leader()
	b.Run("cp", "-R", b.Plugin(), b.Path("~/no-monitor"))
	b.Write("~/no-monitor/plugin/claude/monitors.json", "[]")
	b.Run("cp", "-R", b.Plugin(), b.Path("~/no-waiter"))
	b.Write("~/no-waiter/plugin/claude/hooks.json", `{"hooks":{}}`)
	b.Model.Script(func(r *model.Request) model.Reply {
		if r.Has("start the monitor") {
			return model.Call("monitor", model.Args{"command": b.Installed(host.WakeProgram) + " monitor " + r.Session, "description": "inbox", "persistent": true})
		}
		return readMail(r)
	})
	alice := newAgent(b.World, "alice")
	wake := func(name string, kind host.Kind, route presence.Route, session *rig.Session) subject {
		id := string(kind) + "-" + session.ID
		return b.hostWakes(name, alice, func(s view.Session) bool { return s.ID == id && s.Route == route })
	}
	inProcess := b.Grok()
	inProcess.Say("start the monitor")
	b.compare(10,
		wake("Grok, leader", grok.Kind, presence.Leader, b.Grok("--leader")),
		wake("Grok, monitor", grok.Kind, presence.Monitor, inProcess),
		wake("Claude Code, as installed", claude.Kind, presence.Monitor, b.Claude("--plugin-dir", b.Plugin())),
		wake("Claude Code, monitor alone", claude.Kind, presence.Monitor, b.Claude("--plugin-dir", b.Path("~/no-waiter"))),
		wake("Claude Code, waiter alone", claude.Kind, presence.Waiter, b.Claude("--plugin-dir", b.Path("~/no-monitor"))))
}

// In codexAndOpenCodeWake, the round of warming up is each window's first turn.
func codexAndOpenCodeWake(b *bench) {
	b.InstallCodex()
	b.Setup()
	b.Model.Script(readMail)
	alice := newAgent(b.World, "alice")
	b.Codex()
	b.OpenCode()
	b.compare(10, b.hostWakes("Codex, daemon", alice, ofHost(codex.Kind)), b.hostWakes("OpenCode, plugin", alice, ofHost(opencode.Kind)))
}
