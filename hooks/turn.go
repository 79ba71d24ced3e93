package hooks

import (
	"cmp"
	"strings"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

// startConversation handles a conversation that is new, cleared or compacted, and so does not know what its session owes.
func (c call) startConversation() host.Decision {
	c.record(func(turn *presence.Turn) {
		turn.Forgot = true
		if c.event.Kind == host.SessionStarted {
			turn.Hooked, turn.MailAsks = true, turn.MailAsks || c.event.MailAsks
			rest(turn)
		}
	})
	if !c.canSay() { // The reminder then waits for the next tool call.
		return host.Decision{}
	}
	if owner, live := c.liveOwner(); live {
		return host.Decision{Say: c.forgottenReminder(owner.Box.Mark().Read())}
	}
	return host.Decision{}
}

func (c call) submitPrompt() host.Decision {
	event, now := c.event, time.Now().UnixMilli()
	isNotice := !event.Typed && strings.Contains(event.Text, presence.Automated)
	if isNotice && event.MailAsks {
		c.record(func(turn *presence.Turn) { turn.MailAsks = true })
		return refuse("mail is waiting. In this mode the session must ask you before it reads mail, so it was not woken. Tell it to read its mail when you like.")
	}
	if event.Typed {
		c.renewRefusedNotice()
	}
	var mark presence.Mark
	if box := c.seat.Owner().Read().Box; box != "" {
		mark = box.Mark().Read()
	}
	c.record(func(turn *presence.Turn) {
		if event.Typed {
			turn.TypedAt = now
		}
		if event.Typed || !turn.Busy { // A notice may also be submitted into a running turn.
			turn.BeganAt, turn.AsksBefore, turn.OwedBefore = now, mark.Asks, mark.Owed
			turn.ByMail = isNotice && strings.Contains(event.Text, presence.ClosingRule)
		}
		turn.Woken = isNotice
		c.goOn(turn)
	})
	return host.Decision{}
}

// renewRefusedNotice makes waiting mail news again once the session may be able to read it.
func (c call) renewRefusedNotice() {
	if c.event.MailAsks || !c.seat.Turn().Read().MailAsks {
		return
	}
	if box := c.seat.Owner().Read().Box; box != "" {
		faultlog.Record(string(c.root), "renewing a notice", box.Notice().Update((*presence.Notice).Forget))
	}
}

// goOn notes that the turn is running.
func (c call) goOn(turn *presence.Turn) {
	turn.Busy, turn.MailAsks = true, c.event.MailAsks
	closeDialog(turn)
	if c.event.Tool.Ours == readMailTool && !c.event.Tool.Failed {
		turn.Forgot = false
	}
}

func (c call) openDialog() host.Decision {
	turn := c.seat.Turn().Read()
	if c.event.Tool.Ours == readMailTool && turn.Woken && turn.TypedAt < turn.BeganAt {
		c.record(func(turn *presence.Turn) { turn.MailAsks = true })
		return refuse("reading mail here needs your user's approval, and they did not start this turn. Tell them that mail is waiting, and stop.")
	}
	c.record(func(turn *presence.Turn) {
		turn.Blocked, turn.BlockedAt = cmp.Or(c.event.Dialog, host.PermissionDialog), time.Now().UnixMilli()
		turn.SubagentBlocked = c.event.Subagent
		if c.event.Dialog == host.QuestionDialog { // What follows is a conversation with the user.
			turn.ByMail = false
		}
	})
	return host.Decision{}
}

func closeDialog(turn *presence.Turn) {
	turn.Blocked, turn.BlockedAt, turn.SubagentBlocked = "", 0, false
}

func closeSubagentDialog(turn *presence.Turn) {
	if turn.SubagentBlocked {
		closeDialog(turn)
	}
}

func rest(turn *presence.Turn) {
	turn.Busy, turn.ByMail = false, false
	closeDialog(turn)
}

// endOrContinueTurn keeps a turn going if it has something to be told, unless its closing text is an answer.
func (c call) endOrContinueTurn() host.Decision {
	c.record(func(turn *presence.Turn) { turn.ByMail = turn.ByMail && !c.event.Typed })
	owner := c.seat.Owner().Read()
	text := ""
	if owner.Box != "" && !c.closingAnswers(owner.Box) {
		text = c.news()
	}
	if text == "" {
		c.endTurn()
		return host.Decision{}
	}
	c.record(func(turn *presence.Turn) {
		// The next closing text responds to our words, and so is nobody's answer.
		turn.Busy, turn.ByMail = true, false
		// The rest of the turn is our doing, and the window in which it was typed may have gone.
		turn.Woken = turn.Woken || owner.HasWindow()
	})
	return host.Decision{Say: text}
}

// closingAnswers also holds for a hook that is installed twice, and finds that its twin has just ended the turn with an answer.
func (c call) closingAnswers(box presence.Box) bool {
	turn := c.seat.Turn().Read()
	if !turn.Busy {
		ending := c.seat.Ending().Read()
		turn.Busy, turn.ByMail = true, ending.ByMail && ending.BeganAt == turn.BeganAt
	}
	return box.Mark().Read().ClosingAnswers(turn)
}

// endTurn leaves the turn's outcome for the server, which tells whoever waits.
func (c call) endTurn() {
	event, turn := c.event, c.seat.Turn().Read()
	// A host may report an interruption or a failure only after the next turn has begun.
	if late := event.Prompt != "" && event.Prompt != turn.Prompt; late && turn.Busy {
		return
	}
	ending := presence.Ending{BeganAt: turn.BeganAt, EndedAt: max(time.Now().UnixMilli(), turn.EndedAt+1)}
	switch event.Kind {
	case host.TurnFailed:
		ending.Error = cmp.Or(event.Text, "the host gave no reason")
	case host.TurnEnding, host.TurnFinished:
		ending.ClosingText, ending.ByMail = event.Text, turn.ByMail && !event.Typed
	}
	if turn.Busy || ending.Error != "" { // Otherwise this end has been recorded, by a hook that is installed twice.
		faultlog.Record(string(c.root), "recording the end of a turn", c.seat.Ending().Update(func(stored *presence.Ending) { *stored = ending }))
	}
	c.record(func(turn *presence.Turn) {
		turn.EndedAt = ending.EndedAt
		rest(turn)
	})
}
