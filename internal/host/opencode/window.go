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
	// prompt is the latest prompt whose turn has yet to start. It may never: another plugin can add one that needs no reply.
	prompt host.Event
	// dialogs are the open ones by their ids, those of its subagents included. One reply's tool calls can open several.
	dialogs map[string]host.Dialog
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
		if c.prompt.Kind != host.Ignored {
			w.begin(c)
		}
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
		w.setDialog(c, m.ID, host.PermissionDialog)
	case "question.asked":
		w.setDialog(c, m.ID, host.QuestionDialog)
	case "permission.replied", "question.replied", "question.rejected":
		if m.Reply == "reject" || m.Type == "question.rejected" { // OpenCode ends the turn, unless the user has added a message.
			c.ending = host.Event{Kind: host.TurnInterrupted}
		}
		w.setDialog(c, m.RequestID, "")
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

// setDialog notes that a dialog has opened or, with the empty dialog, closed.
func (w *window) setDialog(c *conversation, id string, dialog host.Dialog) {
	root := w.root(c)
	if dialog == "" {
		delete(root.dialogs, id)
	} else {
		root.dialogs[id] = dialog
	}
	if root == w.peer {
		w.reportDialog()
	}
}

// reportDialog reports a dialog at which the peer waits, or that there is none.
func (w *window) reportDialog() {
	event := host.Event{Kind: host.DialogClosed}
	for _, dialog := range w.peer.dialogs {
		event = host.Event{Kind: host.DialogOpened, Dialog: dialog}
	}
	w.report(w.peer, event)
}

func (w *window) conversation(id string) *conversation {
	if w.conversations[id] == nil {
		w.conversations[id] = &conversation{sessionInfo: sessionInfo{ID: id}, dialogs: map[string]host.Dialog{}}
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
		w.reportDialog()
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
	c.typed = c.typed || m.Typed
	c.prompt = host.Event{Kind: host.PromptSubmitted, Typed: m.Typed || c.prompt.Typed, Text: m.Text}
	if c.busy {
		w.begin(c)
	}
}

// begin reports that a turn has started, or that a person has typed into it. Some turns, such as a compaction, have no prompt.
func (w *window) begin(c *conversation) {
	if c.prompt.Kind != host.Ignored {
		w.adopt(c) // A new session is prompted before it is shown.
	}
	event := host.Event{Kind: host.PromptSubmitted, Typed: c.prompt.Typed, Text: c.prompt.Text}
	c.busy, c.prompt, c.ending = true, host.Event{}, host.Event{Kind: host.TurnEnding}
	w.publish()
	w.report(c, event)
}

// statusChanged does not take a repeated "idle" for the end of a turn that has yet to run.
func (w *window) statusChanged(c *conversation, running bool) {
	wasRunning := c.running
	c.running = running
	switch {
	case running && !c.busy:
		w.begin(c)
	case !running && wasRunning:
		w.end(c)
	}
}

func (w *window) end(c *conversation) {
	clear(c.dialogs) // An interrupted turn drops them without an event.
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
