package opencode

import (
	"cmp"
	"errors"

	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

// window turns the plugin's messages into events. It is used by one goroutine.
//
// Of a window's conversations, one at a time is the peer: the one on screen. A conversation that is at work stays the peer until
// its turn ends, so that its answers go out under the address that was asked.
type window struct {
	session       *session
	conversations map[string]*conversation
	// peer is nil until the window has had a conversation.
	peer *conversation
	// screen is the latest message about what the window shows. Its Route is empty without a window.
	screen message
}

type conversation struct {
	sessionInfo
	// busy means that a turn's start has been reported and its end has not. running means that OpenCode has confirmed the turn.
	busy, running bool
	// typed means that a person has prompted it in this window, and renamed that they chose its title.
	typed, renamed bool
	// picks are those of the latest prompt, which a notice that keeps the turn going must keep.
	picks picks
	// ending is the event to report if the turn ends now.
	ending host.Event
}

func newWindow(s *session) *window {
	return &window{session: s, conversations: map[string]*conversation{}}
}

// handle returns the answer to a message, if it has one.
func (w *window) handle(m message) []byte {
	c := w.conversation(cmp.Or(m.SessionID, m.Info.ID))
	if m.Info.ID != "" {
		c.describe(m.Info)
	}
	switch m.Type {
	case "screen":
		opening := w.screen.Route == ""
		w.screen = m
		w.followScreen()
		if opening && w.peer == nil {
			w.report(nil, host.Event{Kind: host.SessionStarted}) // The home screen counts as an idle session.
		}
	case "session.updated":
		w.publish()
	case "message":
		w.prompted(c, m)
	case "session.status":
		w.statusChanged(c, m.Status.Type != "idle")
	case "text":
		c.ending = host.Event{Kind: host.TurnEnding, Text: m.Text}
	case "session.error":
		c.ending = m.ending()
		if c.busy && !c.running { // The prompt has failed before its turn could run.
			w.end(c)
		}
	case "session.compacted":
		c.ending = host.Event{Kind: host.TurnEnding} // The summary is no closing text, and the overflow that led to it is no failure.
		w.report(c, host.Event{Kind: host.Compacted})
	case "tool.before":
		c.ending = host.Event{Kind: host.TurnEnding}
		return w.toolCall(c, host.BeforeTool, m)
	case "tool.after":
		return w.toolCall(c, host.AfterTool, m)
	case "permission.asked":
		w.report(w.root(c), host.Event{Kind: host.DialogOpened, Dialog: host.PermissionDialog})
	case "question.asked":
		w.report(w.root(c), host.Event{Kind: host.DialogOpened, Dialog: host.QuestionDialog})
	case "permission.replied", "question.replied", "question.rejected":
		if m.Reply == "reject" || m.Type == "question.rejected" { // OpenCode ends the turn, unless the user has added a message.
			c.ending = host.Event{Kind: host.TurnInterrupted}
		}
		w.report(w.root(c), host.Event{Kind: host.DialogClosed})
	case "prompt.failed":
		faultlog.Record(host.StateDir(), "waking OpenCode", errors.New(m.Text))
		if c.busy && !c.running {
			c.ending = host.Event{Kind: host.TurnInterrupted}
			w.end(c)
		}
	}
	return nil
}

func (w *window) toolCall(c *conversation, kind host.EventKind, m message) []byte {
	event := host.Event{Kind: kind, Tool: m.tool(w.session.server.Cwd)}
	return Host{}.Encode(event, w.report(c, event))
}

func (w *window) conversation(id string) *conversation {
	if w.conversations[id] == nil {
		w.conversations[id] = &conversation{sessionInfo: sessionInfo{ID: id}}
	}
	return w.conversations[id]
}

// root is the conversation that started a subagent, or c itself.
func (w *window) root(c *conversation) *conversation {
	for c.ParentID != "" {
		c = w.conversation(c.ParentID)
	}
	return c
}

// describe takes the first title after a typed prompt for OpenCode's own, and any other change for the user's. OpenCode does not say.
func (c *conversation) describe(info sessionInfo) {
	if c.Title != "" && info.Title != c.Title {
		c.renamed = c.title() != "" || !c.typed
	}
	c.sessionInfo = info
}

// report counts any conversation but the peer as a helper, which cannot take the peer's mail.
func (w *window) report(c *conversation, event host.Event) host.Decision {
	event.Subagent = c != w.peer
	if w.peer != nil {
		event.Session = w.peer.ID
	}
	return w.session.server.Report(event)
}

// followScreen makes the conversation on screen the peer, if the peer is free to change.
func (w *window) followScreen() {
	if w.screen.Info.ID != "" {
		w.adopt(w.root(w.conversation(w.screen.Info.ID)))
	}
	w.publish()
}

func (w *window) adopt(c *conversation) {
	if c == w.peer || c.ParentID != "" || !host.IsToken(c.ID) || w.peer != nil && w.peer.busy {
		return
	}
	w.peer = c
	w.publish()
	w.report(c, host.Event{Kind: host.SessionStarted})
	if c.busy {
		w.report(c, host.Event{Kind: host.PromptSubmitted, Typed: c.typed})
	}
}

// publish tells the session who the window is now, and where a notice would go.
func (w *window) publish() {
	// Without the window's agent, a notice would take a session out of its read-only plan mode.
	target, hidden := prompt{picks: w.screen.Picked}, ""
	switch {
	case w.screen.Route == "":
		hidden = noWindow
	case w.screen.Route == "home" && (w.peer == nil || !w.peer.busy):
	case w.peer == nil || w.screen.Info.ID != w.peer.ID:
		hidden = offScreen
	case w.peer.busy:
		target = prompt{Session: w.peer.ID, picks: w.peer.picks}
	default:
		target.Session, target.Agent = w.peer.ID, cmp.Or(target.Agent, w.peer.Agent)
	}
	s := w.session
	s.change(func() {
		s.target, s.who.Hidden, s.busy = target, hidden, w.peer != nil && w.peer.busy
		s.ready = s.ready || w.peer != nil || w.screen.Route == "home"
		s.who.Model = cmp.Or(w.screen.Picked.Model.ID, s.who.Model)
		if c := w.peer; c != nil {
			s.who.ID, s.who.Address, s.who.Title, s.who.Renamed = c.ID, string(Kind)+"-"+c.ID, c.title(), c.renamed
		}
	})
}

func (w *window) prompted(c *conversation, m message) {
	c.picks = m.Picked
	if !m.Typed && c.busy { // A notice keeps the turn going.
		return
	}
	w.adopt(c) // A new session is prompted before it is shown.
	c.typed = c.typed || m.Typed
	w.begin(c, host.Event{Kind: host.PromptSubmitted, Typed: m.Typed, Text: m.Text})
}

func (w *window) begin(c *conversation, event host.Event) {
	c.busy, c.ending = true, host.Event{Kind: host.TurnEnding}
	w.publish()
	w.report(c, event)
}

// statusChanged does not take a repeated "idle" for the end of a turn that has yet to run.
func (w *window) statusChanged(c *conversation, running bool) {
	wasRunning := c.running
	c.running = running
	switch {
	case running && !c.busy:
		w.begin(c, host.Event{Kind: host.PromptSubmitted})
	case !running && wasRunning:
		w.end(c)
	}
}

func (w *window) end(c *conversation) {
	if c.ending.Kind == host.TurnEnding && w.screen.Info.ID != c.ID {
		c.ending.Kind = host.TurnFinished // Out of sight, the turn must not be kept going.
	}
	more := w.report(c, c.ending).Say
	if more != "" && w.session.submit(more) == nil {
		c.ending = host.Event{Kind: host.TurnEnding}
		return
	}
	c.busy = false
	w.followScreen()
}
