// Package hooks turns a session's event into a decision. Whatever it says is first noted in
// a shared record, so a hook that is installed twice says nothing twice.
package hooks

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

const maxInput = 32 << 20

// Run handles one event from this host. It has no error to give, since a hook must never fail a turn:
// it stays silent on what it cannot read or record.
func Run(root presence.Root, h host.Host, in io.Reader, out io.Writer) {
	input, err := readInput(in)
	if err != nil {
		return
	}
	event, err := h.Decode(input)
	if err != nil {
		return
	}
	c := newCall(root, h, event)
	aboutTurn := event.Kind != host.BeforeTool && event.Kind != host.AfterTool && event.Kind != host.Compacted
	if aboutTurn && c.owner.ReportsTurns {
		// Typing resets the loop guard, and the server may hear of it only after the turn's first send.
		if event.Typed && !event.Subagent {
			c.record(func(turn *presence.Turn) { turn.TypedAt = time.Now().UnixMilli() })
		}
		return
	}
	if answer := h.Encode(event, c.shareTree(c.decide())); answer != nil {
		fmt.Fprintf(out, "%s\n", answer)
	}
}

// readInput has room for a long tool result from the start, since growing a buffer costs more than decoding it.
// Only the pages that are used cost anything. Most events are short, and get a buffer that is cheaper still.
func readInput(in io.Reader) ([]byte, error) {
	const short, long = 2 << 10, 1 << 20
	start, err := io.ReadAll(io.LimitReader(in, short))
	if err != nil || len(start) < short {
		return start, err
	}
	input := bytes.NewBuffer(append(make([]byte, 0, long), start...))
	_, err = input.ReadFrom(io.LimitReader(in, maxInput))
	return input.Bytes(), err
}

// Decide records an event in its session's seat, and says what the host should do about it.
func Decide(root presence.Root, h host.Host, event host.Event) host.Decision {
	c := newCall(root, h, event)
	return c.shareTree(c.decide())
}

// call is the handling of one event.
type call struct {
	root  presence.Root
	host  host.Host
	seat  presence.Seat
	event host.Event
	// owner and turn are read once, since a hook runs at every tool call. The method record keeps turn up to date.
	owner presence.Owner
	turn  presence.Turn
}

func newCall(root presence.Root, h host.Host, event host.Event) *call {
	seat := root.Seat(event.Seat)
	return &call{root: root, host: h, seat: seat, event: event, owner: seat.Owner().Read(), turn: seat.Turn().Read()}
}

func (c *call) decide() host.Decision {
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
		c.record(c.markRunning)
		return host.Decision{Say: c.news()}
	case host.TurnEnding:
		return c.endOrContinueTurn()
	case host.TurnFinished, host.TurnFailed, host.TurnInterrupted:
		c.endTurn()
	case host.SessionEnded:
		c.record(markIdle)
	}
	return host.Decision{}
}

// record changes the session's turn, and tells those who watch everything if its activity has changed.
// It may call change twice.
func (c *call) record(change func(*presence.Turn)) {
	if c.event.Subagent && c.turn == (presence.Turn{}) {
		return // The subagent's parent was not found, and the subagent needs no seat.
	}
	if c.changed(c.turn, change) == c.turn { // Most tool calls change nothing.
		return
	}
	var before presence.Turn
	err := c.seat.Turn().Update(func(turn *presence.Turn) {
		before = *turn
		*turn = c.changed(before, change)
		c.turn = *turn
	})
	faultlog.Record(string(c.root), "recording a session's event", err)
	if err == nil && (c.turn.Busy != before.Busy || c.turn.Blocked != before.Blocked || c.turn.MailAsks != before.MailAsks) {
		c.root.SignalChange()
	}
}

// changed is the turn with the event's conversation and prompt, after change.
func (c *call) changed(turn presence.Turn, change func(*presence.Turn)) presence.Turn {
	// After /clear, the old conversation's end may be reported after the new one's start.
	if c.event.Kind != host.SessionEnded && !c.event.Subagent {
		turn.Session = cmp.Or(c.event.Session, turn.Session)
	}
	if c.event.Prompt != "" && c.event.Prompt != turn.Prompt && !c.event.Subagent {
		turn.Prompt, turn.Offered = c.event.Prompt, false
	}
	change(&turn)
	return turn
}
