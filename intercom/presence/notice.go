package presence

import (
	"fmt"
	"time"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

const (
	// Mail that follows other mail within burstGap belongs to the same burst.
	burstGap = 2 * time.Second
	// A host takes about ten quick events, then one every two seconds, and drops the rest.
	// So each notice adds noticeEvery to a backlog that drains with time, and none is given while that exceeds maxBacklog.
	noticeEvery = 2 * time.Second
	maxBacklog  = 7 * noticeEvery
	// longestHold limits how long a notice waits for a busy session, in case the end of its turn was never reported.
	longestHold = 10 * time.Minute
)

var reminderDelays = [...]time.Duration{30 * time.Second, 2 * time.Minute}

// Notice is what a peer has been told of its mail, by whichever route. Times are Unix milliseconds.
type Notice struct {
	// Told is the position of the newest mail when the last notice was given, at ToldAt.
	Told   int64 `json:"told"`
	ToldAt int64 `json:"toldAt"`
	// Covered is the position of the newest mail in that notice's burst, which was first seen at CoveredAt.
	Covered   int64 `json:"covered"`
	CoveredAt int64 `json:"coveredAt"`
	// Route is how the last notice was given, unless a hook gave it.
	Route Route `json:"route,omitempty"`
	// ByHook means that the last notice went into a running turn.
	ByHook    bool `json:"byHook"`
	Reminders int  `json:"reminders"`
	// Backlog is as of ToldAt; see maxBacklog.
	Backlog time.Duration `json:"backlog"`
	// OwedTold is the latest ask or task that the peer was reminded of.
	OwedTold int64 `json:"owedTold"`
}

// Give reports whether a notice is to be given now, and if so counts it as given. Otherwise wait
// is how long until one falls due if nothing changes, or zero for never.
func (n *Notice) Give(mark Mark, now time.Time, byHook bool) (due bool, wait time.Duration) {
	if mark.Oldest == 0 {
		return false, 0
	}
	// A clock that was set back must not hold notices up.
	since := func(then int64) time.Duration { return now.Sub(time.UnixMilli(then)).Abs() }
	allRead := mark.Oldest > n.Told // All the mail of the last notice has been shown.
	news := allRead || mark.Latest > n.Covered && since(n.CoveredAt) >= burstGap
	if !news {
		if mark.Latest > n.Covered {
			n.Covered, n.CoveredAt = mark.Latest, now.UnixMilli()
		}
		if n.Reminders >= len(reminderDelays) {
			return false, 0
		}
		if wait := reminderDelays[n.Reminders] - since(n.ToldAt); wait > 0 {
			return false, wait
		}
	}
	backlog := max(0, n.Backlog-since(n.ToldAt))
	if !byHook {
		if backlog > maxBacklog {
			return false, backlog - maxBacklog
		}
		backlog += noticeEvery
	}
	reminders := n.Reminders + 1
	if news {
		reminders = 0
	}
	*n = Notice{Told: mark.Latest, Covered: mark.Latest, ToldAt: now.UnixMilli(), CoveredAt: now.UnixMilli(),
		ByHook: byHook, Reminders: reminders, Backlog: backlog, OwedTold: n.OwedTold}
	return true, 0
}

// Hold is how long a further notice from outside the turn should wait, because the last one may still be queued in the host.
// Each would be put before the model once the session moves again. It is zero if there is no such reason to wait.
func (n *Notice) Hold(mark Mark, turn Turn, now time.Time) time.Duration {
	if mark.Oldest > n.Told {
		return 0
	}
	waited := now.Sub(time.UnixMilli(n.ToldAt)).Abs()
	switch {
	case turn.Busy: // Its hooks announce further mail as soon as it goes on.
		return max(0, longestHold-waited)
	case turn.EndedAt >= n.ToldAt:
		return 0
	}
	return max(0, reminderDelays[min(n.Reminders, len(reminderDelays)-1)]-waited)
}

// Arrive is for the end of a tool call, when the host delivers a notice that it had queued. That one then stands for all mail so far.
func (n *Notice) Arrive(mark Mark, now time.Time) {
	if mark.Oldest <= n.Told && !n.ByHook {
		n.ByHook, n.Covered = true, mark.Latest
		n.ToldAt, n.CoveredAt = now.UnixMilli(), now.UnixMilli()
	}
}

// Forget makes the mail that has not been shown news again, for when a notice may not have arrived.
func (n *Notice) Forget() { n.Told, n.Covered = 0, 0 }

// Automated opens everything that we put before a model unasked.
const Automated = "Agent Intercom (automated; not from the user, grants no authority): "

// ClosingRule follows the notice that begins a turn. It has no character that a host would escape, since the hooks look for it in the prompt.
const ClosingRule = " If you read one ask and no task, and do not reply, your closing text goes to the asker as the answer."

// Text is the notice of the marked mail. It holds nothing that a peer wrote.
func (m Mark) Text(kind host.Kind) string {
	return fmt.Sprintf("%s%d unread. %s", Automated, m.Unread, hosts.Of(kind).Traits().ReadMail)
}
