package hooks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// news is what a running turn has yet to be told.
func (c *call) news() string {
	// Everything that we could say asks for a call, which would open a dialog.
	if c.turn.MailAsks || !c.serverRuns() {
		return ""
	}
	mark := c.owner.Box.Mark().Read()
	mail := c.mailNotice(mark)
	if mail == "" {
		mail = c.forgottenReminder(mark)
	}
	if mail == "" && c.event.Kind == host.TurnEnding {
		mail = c.owedReminder(mark)
	}
	lines := slices.DeleteFunc([]string{mail, c.monitorOffer()}, func(line string) bool { return line == "" })
	return strings.Join(lines, "\n")
}

func (c *call) serverRuns() bool { return c.owner.Box != "" && c.owner.Box.Alive().Held() }

func (c *call) mailNotice(mark presence.Mark) string {
	if mark.Oldest == 0 {
		return ""
	}
	return sayOnce(c, c.owner.Box.Notice(), mark.Text(c.owner.Host), func(n *presence.Notice) bool {
		if c.event.Kind == host.AfterTool {
			n.Arrive(mark, time.Now())
		}
		due, _ := n.Give(mark, time.Now(), true)
		return due
	})
}

// forgottenReminder tells a conversation that was cleared or compacted what its session still owes.
func (c *call) forgottenReminder(mark presence.Mark) string {
	if !c.turn.Forgot {
		return ""
	}
	text := fmt.Sprintf("%sfrom before this conversation was cleared or compacted, you still owe intercom_reply to %d ask(s) and %d task(s); "+
		"intercom_pending lists them.", presence.Automated, mark.Asks, mark.Owed-mark.Asks)
	return sayOnce(c, c.seat.Turn(), text, func(turn *presence.Turn) bool {
		due := turn.Forgot && mark.Owed > 0
		turn.Forgot = false
		return due
	})
}

func (c *call) owedReminder(mark presence.Mark) string {
	if mark.Owed == 0 {
		return ""
	}
	text := fmt.Sprintf("%s%d of the asks or tasks sent to you still await intercom_reply; intercom_pending lists them.", presence.Automated, mark.Owed)
	return sayOnce(c, c.owner.Box.Notice(), text, func(n *presence.Notice) bool {
		due := mark.LatestOwed > n.OwedTold
		n.OwedTold = max(n.OwedTold, mark.LatestOwed)
		return due
	})
}

// monitorOffer asks a session that nothing can wake to start its monitor, once for each prompt.
func (c *call) monitorOffer() string {
	if c.turn.Offered || c.event.Continued || c.seat.Route(c.owner.Host) != "" {
		return ""
	}
	offer := c.host.Advice(c.owner.Native, c.turn, "").Monitor
	if offer == "" {
		return ""
	}
	return sayOnce(c, c.seat.Turn(), presence.Automated+offer, func(turn *presence.Turn) bool {
		due := !turn.Offered
		turn.Offered = true
		return due
	})
}

// sayOnce returns text if due finds that it is still to be said, and could note in the record that it has been.
// Where the host would not show the text, it stays due for a later event.
func sayOnce[T comparable](c *call, record presence.Record[T], text string, due func(*T) bool) string {
	if c.host.Encode(c.event, host.Decision{Say: text}) == nil {
		return ""
	}
	say := false
	if err := record.Update(func(value *T) { say = due(value) }); err != nil || !say {
		return ""
	}
	return text
}
