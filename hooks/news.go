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
	owner := c.seat.Owner().Read()
	if owner.Box == "" || !owner.Box.Alive().Held() {
		return ""
	}
	mark := owner.Box.Mark().Read()
	mail := mailNotice(owner, mark)
	if mail == "" && c.event.Kind == host.TurnEnding {
		mail = owedReminder(owner.Box, mark)
	}
	lines := slices.DeleteFunc([]string{mail, c.monitorOffer(owner)}, func(line string) bool { return line == "" })
	return strings.Join(lines, "\n")
}

func mailNotice(owner presence.Owner, mark presence.Mark) string {
	if mark.Oldest == 0 {
		return ""
	}
	return sayOnce(owner.Box.Notice(), mark.Text(owner.Host), func(n *presence.Notice) bool {
		due, _ := n.Claim(mark, time.Now(), true)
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
