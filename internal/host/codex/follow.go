package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"agent-intercom/internal/host"
)

const (
	// probeEvery is how often we look for what the daemon does not announce: a closed window, and a typed prompt.
	probeEvery = time.Second
	// The daemon stores a turn's prompt and its end a moment after it has announced them.
	promptPatience, endPatience = 200 * time.Millisecond, 2 * time.Second
)

// follower turns what the daemon says of one thread into events, and wakes the thread. It runs in one goroutine.
type follower struct {
	session *session
	daemon  *client
	id      string
	window  window
	// loaded holds the threads that the daemon is known to have loaded.
	loaded map[string]bool

	// busy means that a turn's start has been reported and its end has not. running means that the daemon has confirmed the turn.
	busy, running bool
	// typed means that a prompt of the present turn has been reported as typed.
	typed  bool
	dialog host.Dialog
	// lastEnded is the id of the latest turn whose end has been dealt with. Codex's ids sort by time.
	lastEnded string
}

// follow runs until the connection ends.
func follow(s *session, daemon *client, own thread) error {
	f := &follower{session: s, daemon: daemon, id: own.ID, window: daemon.windowOf(own.ID), loaded: map[string]bool{}}
	loaded, err := daemon.loadedThreads()
	if err != nil {
		return err
	}
	for _, id := range loaded {
		f.loaded[id] = true
	}
	f.lastEnded = f.awaitTurn(0, func(t turn) bool { return t.ended() || own.Status.Type != "active" }).ID
	s.change(func(who *host.Identity) {
		setThread(who, own.ID)
		who.Title, who.Model, who.ReportsTurns = own.Name, cmp.Or(own.Model, who.Model), true
		who.WindowKey, who.Hidden = f.window.address, f.window.hidden()
	})
	f.report(host.Event{Kind: host.SessionStarted})
	f.statusChanged(own.Status)
	return f.run()
}

func (f *follower) run() error {
	tick := time.NewTicker(probeEvery)
	defer tick.Stop()
	for {
		f.handleBacklog()
		select {
		case next, open := <-f.daemon.incoming:
			if !open {
				return nil // The daemon is stopping, and ends this server too.
			}
			f.notified(next)
		case request := <-f.session.wakes:
			request.done <- f.wake(request.notice)
		case <-tick.C:
			f.checkWindow()
			if f.running && !f.typed {
				f.noteTyping(f.findPrompt(0))
			}
		}
	}
}

func (f *follower) handleBacklog() {
	for len(f.daemon.backlog) > 0 {
		next := f.daemon.backlog[0]
		f.daemon.backlog = f.daemon.backlog[1:]
		f.notified(next)
	}
}

func (f *follower) report(event host.Event) host.Decision {
	event.Session = f.id
	return f.session.server.Report(event)
}

func (f *follower) notified(m message) {
	var about struct {
		ThreadID, ThreadName, TurnID string
		Thread                       thread
		Status                       status
	}
	if json.Unmarshal(m.Params, &about) != nil {
		return
	}
	id := cmp.Or(about.ThreadID, about.Thread.ID)
	switch m.Method {
	case "thread/started":
		f.opened(id)
	case "thread/goal/cleared", "thread/goal/updated":
		// A thread's goal is announced whenever a window takes the thread up. That is the only sign if it was still running.
		if about.TurnID == "" {
			f.opened(id)
		}
	case "thread/status/changed":
		switch {
		case about.Status.Type == "notLoaded":
			delete(f.loaded, id)
		case id == f.id:
			f.statusChanged(about.Status)
		case !f.loaded[id]:
			f.opened(id)
		}
	case "thread/name/updated":
		if id == f.id {
			f.retitle(about.ThreadName)
		}
	}
}

// opened notes that some window has taken up a thread.
func (f *follower) opened(id string) {
	f.loaded[id] = true
	if id == f.id {
		f.window.movedOn = false
	} else if other, err := f.daemon.thread(id); err == nil && other.ThreadSource == "user" && !other.Ephemeral {
		f.window.movedOn = f.window.movedOn || f.daemon.windowOf(id).address == f.window.address
	}
	f.checkWindow()
}

// checkWindow finds out whether the window still shows the thread, and publishes that.
func (f *follower) checkWindow() (shown bool) {
	f.window.probe()
	hidden := f.window.hidden()
	f.session.change(func(who *host.Identity) {
		who.Hidden, who.Abandoned, who.Closed = hidden, hidden == windowGone, f.window.closed && !f.window.movedOn
	})
	return hidden == ""
}

// retitle takes a thread's first name after a typed prompt for Codex's own, and any other for the user's. The daemon does not say.
func (f *follower) retitle(title string) {
	f.session.change(func(who *host.Identity) {
		automatic := who.Title == "" && (who.Prompted || f.busy)
		who.Title, who.Renamed = title, !automatic
	})
}

func (f *follower) statusChanged(now status) {
	if now.Type != "active" {
		if f.running {
			f.endTurn()
		}
		return
	}
	if !f.busy {
		f.beginTurn("")
		f.noteTyping(f.findPrompt(promptPatience))
	}
	f.running = true
	var dialog host.Dialog
	switch {
	case slices.Contains(now.ActiveFlags, "waitingOnApproval"):
		dialog = host.PermissionDialog
	case slices.Contains(now.ActiveFlags, "waitingOnUserInput"):
		dialog = host.QuestionDialog
	}
	switch dialog {
	case f.dialog:
	case "":
		f.report(host.Event{Kind: host.DialogClosed})
	default:
		f.report(host.Event{Kind: host.DialogOpened, Dialog: dialog})
	}
	f.dialog = dialog
}

// beginTurn reports a turn that began with this notice, or else for a reason that is not known yet.
func (f *follower) beginTurn(notice string) {
	f.busy, f.typed = true, false
	f.report(host.Event{Kind: host.PromptSubmitted, Text: notice})
}

// findPrompt reports whether a person has typed into the present turn.
func (f *follower) findPrompt(patience time.Duration) bool {
	return f.awaitTurn(patience, func(t turn) bool { return t.ID > f.lastEnded && t.typed() }).ID != ""
}

func (f *follower) noteTyping(typed bool) {
	if typed && !f.typed {
		f.typed = true
		f.session.change(func(who *host.Identity) { who.Prompted = true })
		f.report(host.Event{Kind: host.PromptSubmitted, Typed: true})
	}
}

func (f *follower) endTurn() {
	// Some work, such as a compaction, may be stored as no turn.
	ended := f.awaitTurn(endPatience, func(t turn) bool { return t.ended() && t.ID > f.lastEnded })
	f.lastEnded = cmp.Or(ended.ID, f.lastEnded)
	f.noteTyping(ended.typed())
	f.busy, f.running, f.dialog = false, false, ""
	switch {
	case ended.Status == "failed":
		f.report(host.Event{Kind: host.TurnFailed, Text: ended.Error.Message})
	case ended.Status != "completed":
		f.report(host.Event{Kind: host.TurnInterrupted})
	case !f.checkWindow():
		f.report(host.Event{Kind: host.TurnFinished, Text: ended.closingText()})
	default:
		more := f.report(host.Event{Kind: host.TurnEnding, Text: ended.closingText()}).Say
		if more != "" {
			f.busy = true
			_ = f.giveNotice(more) // If it fails, the turn is reported as over, and a reminder follows.
		}
	}
}

// awaitTurn is the newest turn that matches, or the zero value if there is none in time.
func (f *follower) awaitTurn(patience time.Duration, matches func(turn) bool) turn {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		turns := f.daemon.latestTurns(f.id)
		if i := slices.IndexFunc(turns, matches); i >= 0 {
			return turns[i]
		}
		if time.Now().After(deadline) {
			return turn{}
		}
	}
}

func (f *follower) wake(notice string) error {
	// Word of a /new, or of a turn, may still be on its way. It arrives ahead of the answer to any request.
	if _, err := f.daemon.loadedThreads(); err != nil {
		return fmt.Errorf("%w: %w", host.ErrNotSent, err)
	}
	f.handleBacklog()
	if !f.checkWindow() {
		return host.ErrNotSent
	}
	if !f.busy {
		f.beginTurn(notice) // Reported first, so that it comes before the turn's first tool call.
	}
	return f.giveNotice(notice)
}

func (f *follower) giveNotice(notice string) error {
	err := f.daemon.giveNotice(f.id, notice)
	if err != nil && !f.running {
		f.busy = false
		f.report(host.Event{Kind: host.TurnInterrupted})
	}
	if _, refused := errors.AsType[*refusal](err); refused && f.running {
		return fmt.Errorf("%w: %w", host.ErrNotSent, err) // A review or a compaction cannot be joined, but will end.
	}
	return err
}
