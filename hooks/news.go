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
func (c call) news() string {
	owner, live := c.liveOwner()
	// Everything that we could say asks for a call, which would open a dialog.
	if !live || !c.canSay() || c.seat.Turn().Read().MailAsks {
		return ""
	}
	mark := owner.Box.Mark().Read()
	mail := c.mailNotice(owner, mark)
	if mail == "" {
		mail = c.forgottenReminder(mark)
	}
	if mail == "" && c.event.Kind == host.TurnEnding {
		mail = owedReminder(owner.Box, mark)
	}
	lines := slices.DeleteFunc([]string{mail, c.monitorOffer(owner)}, func(line string) bool { return line == "" })
	return strings.Join(lines, "\n")
}

// canSay reports whether the host would put our words before the model at this event.
func (c call) canSay() bool {
	return c.host.Encode(c.event, host.Decision{Say: presence.Automated}) != nil
}

func (c call) liveOwner() (owner presence.Owner, live bool) {
	owner = c.seat.Owner().Read()
	return owner, owner.Box != "" && owner.Box.Alive().Held()
}

func (c call) mailNotice(owner presence.Owner, mark presence.Mark) string {
	if mark.Oldest == 0 {
		return ""
	}
	return sayOnce(owner.Box.Notice(), mark.Text(owner.Host), func(n *presence.Notice) bool {
		if c.event.Kind == host.AfterTool {
			n.Arrive(mark, time.Now())
		}
		due, _ := n.Give(mark, time.Now(), true)
		return due
	})
}

// forgottenReminder tells a conversation that was cleared or compacted what its session still owes.
func (c call) forgottenReminder(mark presence.Mark) string {
	if !c.seat.Turn().Read().Forgot {
		return ""
	}
	text := fmt.Sprintf("%sfrom before this conversation was cleared or compacted, you still owe intercom_reply to %d ask(s) and %d task(s); "+
		"intercom_pending lists them.", presence.Automated, mark.Asks, mark.Owed-mark.Asks)
	return sayOnce(c.seat.Turn(), text, func(turn *presence.Turn) bool {
		due := turn.Forgot && mark.Owed > 0
		turn.Forgot = false
		return due
	})
}

func owedReminder(box presence.Box, mark presence.Mark) string {
	if mark.Owed == 0 {
		return ""
	}
	text := fmt.Sprintf("%s%d of the asks or tasks sent to you still await intercom_reply; intercom_pending lists them.", presence.Automated, mark.Owed)
	return sayOnce(box.Notice(), text, func(n *presence.Notice) bool {
		due := mark.LatestOwed > n.OwedTold
		n.OwedTold = max(n.OwedTold, mark.LatestOwed)
		return due
	})
}

func (c call) monitorOffer(owner presence.Owner) string {
	offer := c.host.Advice(owner.Native, c.seat.Turn().Read(), c.seat.Route(owner.Host)).Monitor
	if offer == "" || c.event.Continued {
		return ""
	}
	return sayOnce(c.seat.Turn(), presence.Automated+offer, func(turn *presence.Turn) bool {
		due := !turn.Offered
		turn.Offered = true
		return due
	})
}

// sayOnce returns text if due finds that it is still to be said, and could note in the record that it has been.
func sayOnce[T comparable](record presence.Record[T], text string, due func(*T) bool) string {
	say := false
	if err := record.Update(func(value *T) { say = due(value) }); err != nil || !say {
		return ""
	}
	return text
}
