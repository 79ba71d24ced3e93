package view

import (
	"cmp"
	"fmt"
	"strings"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
)

// Sent is mail that has been stored. For a team, Recipients says what Outcome would.
type Sent struct {
	OK        bool   `json:"ok"`
	MessageID string `json:"message_id"`
	To        string `json:"to"`
	Team      string `json:"team,omitempty"`
	Outcome
	Recipients []Recipient `json:"recipients,omitempty"`
	// Unlisted counts the recipients that did not fit.
	Unlisted int `json:"more_recipients,omitempty"`
}

// Outcome says what stored mail will do.
type Outcome struct {
	// Delivery is waking, online (but not woken), offline, or the name of the transport that is carrying it.
	Delivery string `json:"delivery,omitempty"`
	Note     string `json:"note,omitempty"`
}

// Recipient is one member's copy of mail to a team.
type Recipient struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MessageID string `json:"message_id"`
	Outcome
}

// SentOf shows the receipts of one message. to is the address as its sender wrote it, and may be empty.
func SentOf(to string, limit int, receipts ...intercom.Receipt) Sent {
	r := receipts[0]
	sent := Sent{OK: true, MessageID: r.ID, To: cmp.Or(strings.TrimSpace(to), r.To.ID), Team: r.Team}
	if !strings.HasPrefix(sent.To, "@") && len(receipts) == 1 {
		sent.Outcome = outcome(r)
		return sent
	}
	if to == "" {
		sent.To = "@" + r.Team
	}
	if r.Kind == intercom.Task {
		sent.MessageID = intercom.CopiesPrefix + r.ID
	}
	return fitList(limit, receipts, 0, func(listed []intercom.Receipt, _ int) Sent {
		sent.Recipients = each(listed, func(r intercom.Receipt) Recipient { return Recipient{r.To.ID, r.To.Name, r.ID, outcome(r)} })
		sent.Unlisted = len(receipts) - len(listed)
		return sent
	})
}

const jobHasStopped = "the job has stopped and will not read it; continue the job instead"

func outcome(r intercom.Receipt) Outcome {
	peer := r.Peer
	switch {
	case peer.Remote():
		return remoteOutcome(r)
	case !peer.Online && peer.Role == intercom.Shell:
		return Outcome{"offline", "stored; it is read with `" + host.Product + " inbox`"}
	case !peer.Online && peer.Role == intercom.Job:
		return Outcome{"offline", "stored, but " + jobHasStopped}
	case r.PastHops > 0 && peer.Online:
		return Outcome{"online", "stored, but it wakes nobody: " + pastHops(r)}
	case !peer.Online:
		return Outcome{"offline", "stored; the peer gets it when it returns"}
	case r.Quiet:
		return Outcome{"online", "stored; the peer had not read what you cancelled, so it is not woken"}
	case peer.Activity == presence.Blocked:
		return Outcome{"online", "stored, but " + blocked(peer)}
	case peer.Route == "":
		return Outcome{"online", "stored, but the peer cannot be woken: " + peer.Obstacle}
	case peer.Route == presence.Hook:
		return Outcome{"online", "stored; the peer is told at its turn's next step, but nothing wakes it if that turn was interrupted"}
	case peer.Unseen:
		return Outcome{"waking", "nobody sees that session, so it may only read its project and answer"}
	}
	return Outcome{"waking", peer.Caveat}
}

func remoteOutcome(r intercom.Receipt) Outcome {
	peer := r.Peer
	o := Outcome{peer.Transport, "stored; the history says whether it arrived"}
	switch {
	case peer.MachineAbsent:
		o = Outcome{"offline", "stored here; it is waiting for the machine " + peer.Machine + ", and is sent when that can be reached"}
	case !peer.Online && peer.Machine != "":
		o = Outcome{"offline", "stored; the peer gets it when it returns"}
	case !peer.Online:
		o = Outcome{"offline", "stored; it is sent when you and the peer are both on the " + peer.Transport}
	case peer.Activity == presence.Blocked:
		o.Note = "stored, but " + blocked(peer)
	case peer.Obstacle != "" && peer.Role == intercom.Agent:
		o.Note = fmt.Sprintf("stored, but the peer cannot be woken; its machine says %q", peer.Obstacle)
	}
	if r.Kind == intercom.Task && !r.Open {
		o.Note += ". This peer cannot end a task, so it is not tracked: the result comes as plain mail"
	}
	if r.PastHops > 0 {
		o.Note += ". Neither this nor an answer wakes a session of ours: " + pastHops(r)
	}
	return o
}

func pastHops(r intercom.Receipt) string {
	return fmt.Sprintf("this conversation is past %d hops with no person typing. Stop, and tell your user", r.PastHops)
}

func blocked(peer intercom.Peer) string {
	return fmt.Sprintf("the peer is blocked at %s, and reads it when a person has answered there", cmp.Or(string(peer.Blocked), "a dialog"))
}

// Asked is what came of an ask.
type Asked struct {
	OK        bool            `json:"ok"`
	MessageID string          `json:"message_id"`
	Ended     intercom.Ending `json:"ended"`
	Reply     *Reply          `json:"reply,omitempty"`
	// Question is the ask that interrupted this one.
	Question *Entry `json:"question,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Outcome

	neverRead bool // The receiver does not return.
}

// Failed is true of a question that was not delivered. Every other ending is an outcome, and no error.
func (a Asked) Failed() bool { return a.Ended == intercom.Bounced }

// Reply is what a peer wrote back to an ask.
type Reply struct {
	ID        string `json:"id"`
	From      Party  `json:"from"`
	Timestamp int64  `json:"timestamp"`
	ReplyTo   string `json:"replyTo,omitempty"`
	Content   Body   `json:"content"`
}

// AskedOf shows an answer. Its Reason says why there is no reply, but not what to do next.
func AskedOf(answer intercom.Answer, limit int) Asked {
	asked, m := Asked{MessageID: answer.Question.ID, Ended: answer.Ending}, answer.Message
	m.Read = true
	switch answer.Ending {
	case intercom.Answered, intercom.WroteBack:
		asked.OK = true
		switch {
		case answer.Ending == intercom.WroteBack && !answer.Question.Shown && answer.Question.To.LocalAgent():
			asked.Note = "this is NOT the answer: the peer wrote it before reading your ask, which stays open"
		case answer.Ending == intercom.WroteBack:
			asked.Note = "the peer wrote back without ending the ask or task, which stays open"
		case m.Status == intercom.ClosingText:
			asked.Note = "the peer sent no reply; this is the closing text of the turn in which it read your ask"
		}
		return excerpt.Fit(limit-pageMargin, limit, func(n int) Asked {
			asked.Reply = &Reply{m.ID, PartyOf(m.From), m.SentAt, m.ReplyTo, BodyOf(m, n)}
			return asked
		})
	case intercom.Interrupted:
		asked.Reason = "a peer has asked you something"
		return excerpt.Fit(limit-pageMargin, limit, func(n int) Asked {
			asked.Question = new(EntryOf(m, n))
			return asked
		})
	case intercom.TimedOut:
		asked.Reason, asked.Outcome = "no answer came in time", outcome(answer.Question)
	case intercom.Stopped:
		asked.Reason, asked.Outcome = "the peer was not woken", outcome(answer.Question)
	case intercom.Offline:
		asked.Reason = "the peer is offline"
		if answer.Question.Peer.Role == intercom.Job {
			asked.Reason, asked.neverRead = jobHasStopped, true
		}
	case intercom.Bounced:
		asked.Reason = "the ask was not delivered: " + answer.Question.Delivery.Cause
	default: // A notice says why, unless the peer was blocked from the start.
		notice, _ := cut(m.Text, limit/8)
		asked.Reason = cmp.Or(strings.TrimSuffix(notice, "."), blocked(answer.Question.Peer))
	}
	return asked
}

// StaysOpen reports whether the answer has not come, and still can.
func (a Asked) StaysOpen() bool {
	return !a.OK && !a.neverRead && a.Ended != intercom.Bounced && a.Ended != intercom.Dropped
}
