// Package hooks turns a session's event into a decision. Whatever it says is first noted in
// a shared record, so a hook that is installed twice says nothing twice.
package hooks

import (
	"cmp"
	"fmt"
	"io"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

const maxInput = 32 << 20

// Run handles one event from this host. It has no error to give, since a hook must never fail a turn:
// it stays silent on what it cannot read or record.
func Run(root presence.Root, h host.Host, in io.Reader, out io.Writer) {
	input, err := io.ReadAll(io.LimitReader(in, maxInput))
	if err != nil {
		return
	}
	event, err := h.Decode(input)
	if err != nil {
		return
	}
	aboutTurn := event.Kind != host.BeforeTool && event.Kind != host.AfterTool && event.Kind != host.Compacted
	if aboutTurn && root.Seat(event.Seat).Owner().Read().ReportsTurns {
		return
	}
	if answer := h.Encode(event, Decide(root, h, event)); answer != nil {
		fmt.Fprintf(out, "%s\n", answer)
	}
}

// Decide records an event in its session's seat, and says what the host should do about it.
func Decide(root presence.Root, h host.Host, event host.Event) host.Decision {
	c := call{root: root, host: h, seat: root.Seat(event.Seat), event: event}
	return c.shareTree(c.decide())
}

// call is the handling of one event.
type call struct {
	root  presence.Root
	host  host.Host
	seat  presence.Seat
	event host.Event
}

func (c call) decide() host.Decision {
	switch c.event.Kind {
	case host.BeforeTool:
		return c.permit()
	case host.DialogOpened:
		return c.openDialog()
	case host.DialogClosed:
		c.record(closeDialog)
	}
	if c.event.Subagent {
		c.record(closeSubagentDialog)
		return host.Decision{}
	}
	switch c.event.Kind {
	case host.SessionStarted, host.Compacted:
		return c.startConversation()
	case host.PromptSubmitted:
		return c.submitPrompt()
	case host.AfterTool:
		c.renewRefusedNotice()
		c.record(c.goOn)
		return host.Decision{Say: c.news()}
	case host.TurnEnding:
		return c.endOrContinueTurn()
	case host.TurnFinished, host.TurnFailed, host.TurnInterrupted:
		c.endTurn()
	case host.SessionEnded:
		c.record(rest)
	}
	return host.Decision{}
}

// record changes the session's turn, and tells those who watch everything if its activity has changed.
func (c call) record(change func(*presence.Turn)) {
	if c.event.Subagent && c.seat.Turn().Read() == (presence.Turn{}) {
		return // The subagent's parent was not found, and the subagent needs no seat.
	}
	changed := false
	err := c.seat.Turn().Update(func(turn *presence.Turn) {
		before := *turn
		// After /clear, the old conversation's end may be reported after the new one's start.
		if c.event.Kind != host.SessionEnded && !c.event.Subagent {
			turn.Session = cmp.Or(c.event.Session, turn.Session)
		}
		if c.event.Prompt != "" && c.event.Prompt != turn.Prompt && !c.event.Subagent {
			turn.Prompt, turn.Offered = c.event.Prompt, false
		}
		change(turn)
		changed = turn.Busy != before.Busy || turn.Blocked != before.Blocked || turn.MailAsks != before.MailAsks
	})
	faultlog.Record(string(c.root), "recording a session's event", err)
	if changed {
		c.root.SignalChange()
	}
}
