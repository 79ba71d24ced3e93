package hosts_test

import (
	"net/http"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

// program is how a user works one of the hosts.
type program struct {
	kind    host.Kind
	install func(*rig.World)
	open    func(w *rig.World) *rig.Terminal
	resume  func(w *rig.World, id string) *rig.Terminal
	rename  func(window *rig.Terminal, title string)
	// write is a call of the edit tool, and subagent one that starts a subagent and waits for it.
	write    func(path, text string) model.Reply
	subagent func(prompt string) model.Reply
	// lastSteps are this host's own, and may be nil.
	lastSteps func(*day)
}

// TestAWorkingDay uses one window for many things, since a start takes seconds.
func TestAWorkingDay(t *testing.T) {
	for _, p := range []program{codexProgram, openCodeProgram} {
		t.Run(string(p.kind), func(t *testing.T) {
			w := rig.New(t)
			p.install(w)
			d := &day{lead: newLead(t, w), program: p, window: p.open(w.With("AGENT_INTERCOM_MAX_HOPS=1"))}
			d.isWokenUnprompted()
			d.isToldInMidTurn()
			d.readsLongMail()
			d.asksBeforeAJob()
			d.reportsAFailure()
			d.isRemindedAfterCompaction()
			d.talksAgainAfterTyping()
			d.respectsOthersFiles()
			d.keepsMailFromASubagent()
			d.staysApartAndResumes()
			if p.lastSteps != nil {
				p.lastSteps(d)
			}
		})
	}
}

type day struct {
	*lead
	program
	window *rig.Terminal
	id     string
	// tasks are the ids of the tasks that the window has been given.
	tasks []string
}

func (d *day) giveTask(text string) {
	var sent view.Sent
	d.Call("intercom_send", args{"to": d.id, "kind": "task", "message": text}, &sent)
	d.tasks = append(d.tasks, sent.MessageID)
}

func (d *day) idle() {
	d.t.Helper()
	d.sees("idle", hasID(d.id), wakeable, func(s view.Session) bool { return s.Unread == 0 })
}

func (d *day) isWokenUnprompted() {
	fresh := d.sees("ready", wakeable)
	d.window.Type("half a thought")
	d.id = d.mustAnswer(fresh.ID, "awake?")
	if fresh.Host != d.kind || !strings.HasPrefix(d.id, string(d.kind)+"-") {
		d.t.Errorf("%s answered as %s", fresh.Host, d.id)
	}
	d.idle()
	if requests := d.w.Model.Requests(); len(requests) != 2 || strings.Contains(requests[0].Text(), "awake?") {
		d.t.Errorf("the answer took %d requests, or the notice held the peer's text", len(requests))
	}
	d.window.See("echo: awake?")
	d.window.See("half a thought")
	d.window.Press("Enter")
	d.w.Await(model.Saw("half a thought"))
	d.sees("named by its title", hasID(d.id), named(model.Title), wakeable)
}

func (d *day) isToldInMidTurn() {
	d.plan(model.Shell("env >started; until [ -e go ]; do sleep 0.1; done; echo went"))
	d.window.Say("work")
	d.w.Until("the command", func() bool { return d.w.Exists("started") })
	d.sees("busy", hasID(d.id), in(presence.Busy))
	d.send(d.id, "while you work")
	d.w.Write("go", "")
	d.window.See("echo: while you work")
	expect.Has(d.t, d.w.Read("started"), hosts.Of(d.kind).Traits().ShellVariable+"=")
	if len(d.w.Model.Requests(func(r *model.Request) bool { return r.NewText() == "" })) > 0 {
		d.t.Error("the notice was filed before a reply that had not seen it")
	}
	d.idle()
}

func (d *day) readsLongMail() {
	d.send(d.id, "long "+strings.Repeat("0123456789", 6000))
	result := d.result("long 0123")
	if limit := hosts.Of(d.kind).Traits().ResultLimit; len(result) < limit/2 || !strings.Contains(result, "next_offset") || strings.Contains(result, "truncated") {
		d.t.Errorf("the model got %d bytes: %s … %s", len(result), result[:200], result[len(result)-200:])
	}
	d.idle()
}

func (d *day) asksBeforeAJob() {
	d.plan(readMail, model.Intercom("task_status", args{}), model.Intercom("review_task", args{"prompt": "look"}))
	d.giveTask("get a review")
	d.sees("blocked", hasID(d.id), in(presence.Blocked))
	d.awaitMail(string(host.PermissionDialog))
	d.window.See("review_task")
	d.w.Await(model.After("task_status"))
	d.window.Press("Escape")
	d.idle()
}

func (d *day) reportsAFailure() {
	d.plan(model.Fail(http.StatusBadRequest, "out of words"))
	d.giveTask("doomed")
	d.awaitMail("out of words")
	d.plan(readMail, model.Say("read at last"))
	d.window.Say("try again")
	d.window.See("read at last")
	// The reminder costs one more request, which must not take a reply that is planned for the next step.
	d.w.Await(model.Saw("2 of the asks or tasks"))
	d.idle()
}

func (d *day) isRemindedAfterCompaction() {
	before := len(d.w.Model.Log())
	d.window.Say("/compact")
	d.w.Until("the summary", func() bool { return len(d.w.Model.Log()) > before })
	d.window.See("ompact")
	d.idle()
	d.plan(model.Shell("true"), model.Say("carried on"))
	d.window.Say("carry on")
	d.w.Await(model.Saw("cleared or compacted"), model.Saw("2 task(s)"))
	d.window.See("carried on")
	d.idle()
	for _, task := range d.tasks { // Or else they would be put before the session again when it is resumed.
		d.Call("intercom_reply", args{"contextId": task, "status": "cancelled", "message": "never mind"}, nil)
		d.idle()
	}
}

func (d *day) talksAgainAfterTyping() {
	send := model.Intercom("intercom_send", args{"to": "lead", "message": "more"})
	stopped := func(closing string) bool {
		d.window.See(closing)
		d.idle()
		sends := d.w.Model.Requests(model.After("intercom_send"))
		return sends[len(sends)-1].Has("wakes nobody")
	}
	d.plan(readMail, send, model.Say("sent when woken"))
	d.send(d.id, "go on")
	if !stopped("sent when woken") {
		d.t.Error("a wake reset the loop guard")
	}
	d.plan(send, model.Say("sent when told"))
	d.window.Say("write again")
	if stopped("sent when told") {
		d.t.Error("typing did not reset the loop guard")
	}
}

func (d *day) respectsOthersFiles() {
	d.Call("intercom_claim", args{"paths": []string{"claimed.txt"}}, nil)
	d.plan(d.write("claimed.txt", "mine"), d.write("free.txt", "mine"), model.Say("edits over"))
	d.window.Say("edit")
	d.window.See("edits over")
	d.result("has claimed this file")
	if d.w.Exists("claimed.txt") || !d.w.Exists("free.txt") {
		d.t.Error("the claimed file was written, or the free one was not")
	}
	d.idle()
}

func (d *day) keepsMailFromASubagent() {
	d.plan()
	d.w.Model.Script(func(r *model.Request) model.Reply {
		switch {
		case r.Has("hand it down"):
			return d.subagent("fetch the mail")
		case r.Has("fetch the mail"):
			return readMail
		}
		return model.Say("resting")
	})
	d.window.Say("hand it down")
	if refusal := d.w.Await(model.After("intercom_pending"), func(r *model.Request) bool { return !strings.HasSuffix(d.id, r.Session) }); !refusal.Has("leave") {
		d.t.Errorf("the subagent got %s", refusal.Result())
	}
	d.idle()
	if peers := d.peers(); len(peers) != 1 {
		d.t.Errorf("the subagent is a peer: %+v", peers)
	}
	d.w.Model.Script(d.answer)
}

func (d *day) staysApartAndResumes() {
	d.rename(d.window, "first")
	d.sees("renamed", hasID(d.id), named("first"))
	second := d.open(d.w)
	other := d.mustAnswer(d.sees("the second window", wakeable, func(s view.Session) bool { return s.ID != d.id }).ID, "and you?")
	second.See("echo: and you?")
	if other == d.id || strings.Contains(d.window.Screen(), "and you?") {
		d.t.Errorf("the first window answered for the second")
	}
	d.sees("idle", hasID(other), wakeable)
	d.plan(d.write("free.txt", "theirs"), model.Say("tried once"))
	second.Say("overwrite")
	second.See("tried once")
	d.result("has just changed this file")
	if text := d.w.Read("free.txt"); !strings.HasPrefix(text, "mine") {
		d.t.Errorf("the first window's file holds %q", text)
	}

	d.sees("idle", hasID(other), wakeable)
	for _, window := range []*rig.Terminal{second, d.window} {
		window.Say("/exit")
		d.w.Until("the host to exit", window.Exited)
	}
	d.window = d.resume(d.w, strings.TrimPrefix(d.id, string(d.kind)+"-"))
	d.sees("back", hasID(d.id), named("first"), wakeable)
	d.mustAnswer(d.id, "back again?")
	d.idle()
}
