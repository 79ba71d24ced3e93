// Package hooks turns a host's hook event into a decision. Whatever it says is first claimed in
// a shared record, so a hook that is installed twice says nothing twice.
package hooks

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

const maxInput = 32 << 20

// Run handles one event. It has no error to give, since a hook must never fail a turn: what it
// cannot read or record, it stays silent on.
func Run(root presence.Root, in io.Reader, out io.Writer) {
	var e event
	if json.NewDecoder(io.LimitReader(in, maxInput)).Decode(&e) != nil {
		return
	}
	if answer := decide(root, &e); answer != (output{}) {
		_ = json.NewEncoder(out).Encode(answer)
	}
}

func decide(root presence.Root, e *event) output {
	if e.name() == "PreToolUse" {
		return permit(root, e)
	}
	seat, ok := e.seat(root)
	if !ok || e.inSubagent() {
		return output{}
	}
	switch e.name() {
	case "SessionStart":
		record(root, seat, e, func(turn *presence.Turn) {
			turn.Hooked, turn.Busy = true, turn.Busy && e.Source == "compact"
		})
	case "UserPromptSubmit":
		record(root, seat, e, func(turn *presence.Turn) {
			turn.Busy, turn.Woken = true, !e.typed() && strings.Contains(e.Prompt, presence.Automated)
			if e.typed() {
				turn.TypedAt = time.Now().UnixMilli()
			}
		})
	case "PostToolUse", "PostToolUseFailure":
		record(root, seat, e, func(turn *presence.Turn) { turn.Busy = true })
		return e.say(news(seat, e))
	case "Stop":
		record(root, seat, e, func(turn *presence.Turn) { turn.Busy = false })
		if e.Reason != "" && e.Reason != "end_turn" {
			break
		}
		text := news(seat, e)
		// What follows is our doing, and the window in which the turn was typed may have gone.
		woken := text != "" && seat.Owner().Read().Window != host.Process{}
		record(root, seat, e, func(turn *presence.Turn) { turn.Busy, turn.Woken = turn.Busy || text != "", turn.Woken || woken })
		return e.say(text)
	case "StopCancelled", "StopFailure", "SessionEnd":
		record(root, seat, e, func(turn *presence.Turn) { turn.Busy = false })
	}
	return output{}
}

func record(root presence.Root, seat presence.Seat, e *event, change func(*presence.Turn)) {
	flipped := false
	_ = seat.Turn().Update(func(turn *presence.Turn) {
		// After /clear, the old conversation's end may be reported after the new one's start.
		if e.name() != "SessionEnd" {
			turn.Session = e.ClaudeSession
		}
		if e.PromptID != "" && e.PromptID != turn.Prompt {
			turn.Prompt, turn.Offered = e.PromptID, false
		}
		wasBusy := turn.Busy
		change(turn)
		flipped = turn.Busy != wasBusy
	})
	if flipped {
		root.Stir()
	}
}

// news is what a running turn has yet to be told.
func news(seat presence.Seat, e *event) string {
	owner := seat.Owner().Read()
	if owner.Box == "" || !owner.Box.Alive().Held() {
		return ""
	}
	var lines []string
	mark := owner.Box.Mark().Read()
	if mark.Oldest != 0 && claim(owner.Box.Notice(), func(n *presence.Notice) bool {
		due, _ := n.Claim(mark, time.Now(), true)
		return due
	}) {
		lines = append(lines, mark.Text())
	} else if e.name() == "Stop" && mark.Owed > 0 && claim(owner.Box.Notice(), func(n *presence.Notice) bool {
		due := mark.LatestOwed > n.OwedTold
		n.OwedTold = max(n.OwedTold, mark.LatestOwed)
		return due
	}) {
		lines = append(lines, fmt.Sprintf("%s%d of the asks or tasks sent to you still await intercom_reply; intercom_pending lists them.", presence.Automated, mark.Owed))
	}
	if offer := seat.MonitorOffer(owner); offer != "" && !e.Continued && claim(seat.Turn(), func(turn *presence.Turn) bool {
		due := !turn.Offered
		turn.Offered = true
		return due
	}) {
		lines = append(lines, presence.Automated+offer)
	}
	return strings.Join(lines, "\n")
}

// claim reports whether try said yes and its change was recorded.
func claim[T comparable](record presence.Record[T], try func(*T) bool) (won bool) {
	err := record.Update(func(value *T) { won = try(value) })
	return won && err == nil
}
