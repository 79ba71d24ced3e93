// Package hooks turns a session's event into a decision. Whatever it says is first noted in
// a shared record, so a hook that is installed twice says nothing twice.
package hooks

import (
	"fmt"
	"io"
	"strings"
	"time"

	"agent-intercom/intercom/presence"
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
	if answer := h.Encode(event, Decide(root, h, event)); answer != nil {
		fmt.Fprintf(out, "%s\n", answer)
	}
}

// Decide records an event in its session's seat, and says what the host should do about it.
func Decide(root presence.Root, h host.Host, event host.Event) host.Decision {
	c := call{root: root, host: h, seat: root.Seat(event.Seat), event: event}
	return c.shareTree(c.decide())
}

func (c call) decide() host.Decision {
	event := c.event
	if event.Kind == host.BeforeTool {
		return c.permit()
	}
	if event.Subagent {
		return host.Decision{}
	}
	switch event.Kind {
	case host.SessionStarted:
		c.record(func(turn *presence.Turn) { turn.Hooked, turn.Busy = true, false })
	case host.PromptSubmitted:
		c.record(c.beginTurn)
	case host.AfterTool:
		c.record(func(turn *presence.Turn) { turn.Busy = true })
		return host.Decision{Say: c.news()}
	case host.TurnEnding:
		return c.endOrContinueTurn()
	case host.TurnFinished, host.TurnFailed, host.TurnInterrupted, host.SessionEnded:
		c.record(func(turn *presence.Turn) { turn.Busy = false })
	}
	return host.Decision{}
}

// call is the handling of one event.
type call struct {
	root  presence.Root
	host  host.Host
	seat  presence.Seat
	event host.Event
}

func (c call) beginTurn(turn *presence.Turn) {
	turn.Busy = true
	turn.Woken = !c.event.Typed && strings.Contains(c.event.Text, presence.Automated)
	if c.event.Typed {
		turn.TypedAt = time.Now().UnixMilli()
	}
}

func (c call) endOrContinueTurn() host.Decision {
	c.record(func(turn *presence.Turn) { turn.Busy = false })
	text := c.news()
	if text == "" {
		return host.Decision{}
	}
	// The rest of the turn is our doing, and the window in which it was typed may have gone.
	hadWindow := c.seat.Owner().Read().Window != host.Process{}
	c.record(func(turn *presence.Turn) { turn.Busy, turn.Woken = true, turn.Woken || hadWindow })
	return host.Decision{Say: text}
}

// record changes the session's turn, and tells those who watch everything if its activity has changed.
func (c call) record(change func(*presence.Turn)) {
	changed := false
	_ = c.seat.Turn().Update(func(turn *presence.Turn) {
		// After /clear, the old conversation's end may be reported after the new one's start.
		if c.event.Kind != host.SessionEnded {
			turn.Session = c.event.Session
		}
		if c.event.Prompt != "" && c.event.Prompt != turn.Prompt {
			turn.Prompt, turn.Offered = c.event.Prompt, false
		}
		wasBusy := turn.Busy
		change(turn)
		changed = turn.Busy != wasBusy
	})
	if changed {
		c.root.Stir()
	}
}
