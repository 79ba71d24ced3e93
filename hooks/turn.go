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
func (c *call) startConversation() host.Decision {
	c.record(func(turn *presence.Turn) {
		turn.Forgot = true
		if c.event.Kind == host.SessionStarted {
			turn.Hooked, turn.MailAsks = true, turn.MailAsks || c.event.MailAsks
			markIdle(turn)
		}
	})
	if !c.serverRuns() { // The reminder then waits for the next tool call.
		return host.Decision{}
	}
	return host.Decision{Say: c.forgottenReminder(c.owner.Box.Mark().Read())}
}

func (c *call) submitPrompt() host.Decision {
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
	if c.owner.Box != "" {
		mark = c.owner.Box.Mark().Read()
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
		c.markRunning(turn)
	})
	return host.Decision{}
}

// renewRefusedNotice makes waiting mail news again once the session may be able to read it.
func (c *call) renewRefusedNotice() {
	if c.turn.MailAsks && !c.event.MailAsks && c.owner.Box != "" {
		faultlog.Record(string(c.root), "renewing a notice", c.owner.Box.Notice().Update((*presence.Notice).Forget))
	}
}

// markRunning notes that the turn is running.
func (c *call) markRunning(turn *presence.Turn) {
	turn.Busy, turn.MailAsks = true, c.event.MailAsks
	if !c.owner.ReportsTurns { // Such a host says when a dialog closes. Until then, other calls of the same reply may run and end.
		closeDialog(turn)
	}
	if c.event.Tool.Ours == readMailTool && !c.event.Tool.Failed {
		turn.Forgot = false
	}
}

func (c *call) openDialog() host.Decision {
	if c.event.Tool.Ours == readMailTool && c.turn.Woken && c.turn.TypedAt < c.turn.BeganAt {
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

func markIdle(turn *presence.Turn) {
	turn.Busy, turn.ByMail = false, false
	closeDialog(turn)
}

// endOrContinueTurn keeps a turn going if it has something to be told, unless its closing text is an answer.
func (c *call) endOrContinueTurn() host.Decision {
	c.record(func(turn *presence.Turn) { turn.ByMail = turn.ByMail && !c.event.Typed })
	text := ""
	if c.owner.Box != "" && !c.closingAnswers() {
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
		turn.Woken = turn.Woken || c.owner.HasWindow()
	})
	return host.Decision{Say: text}
}

// closingAnswers also holds for a hook that is installed twice, and finds that its twin has just ended the turn with an answer.
func (c *call) closingAnswers() bool {
	turn := c.turn
	if !turn.Busy {
		ending := c.seat.Ending().Read()
		turn.Busy, turn.ByMail = true, ending.ByMail && ending.BeganAt == turn.BeganAt
	}
	return c.owner.Box.Mark().Read().ClosingAnswers(turn)
}

// endTurn leaves the turn's outcome for the server, which tells whoever waits.
func (c *call) endTurn() {
	event, turn := c.event, c.turn
	// A host may report an interruption or a failure only after the next turn has begun.
	late := event.Prompt != "" && event.Prompt != turn.Prompt
	if late && turn.Busy {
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
		markIdle(turn)
	})
}
