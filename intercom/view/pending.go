package view

import (
	"slices"

	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
)

const (
	// MaxListed is the most open items of each sort that a result lists.
	MaxListed = 25
	askBytes  = 300
	taskBytes = 120
)

// Pending is a page of unread mail, and what is open.
type Pending struct {
	Unread []Entry `json:"unread_messages"`
	// More counts the unread messages beyond this page.
	More int `json:"more,omitempty"`
	// Asks are the newest open asks, in the order that they came.
	Asks     []OpenAsk `json:"pending_asks"`
	MoreAsks int       `json:"more_asks,omitempty"`
	Tasks
	Note string `json:"note,omitempty"`
}

// Entry is received mail.
type Entry struct {
	From         Party  `json:"from"`
	ContextID    string `json:"contextId"`
	AskID        string `json:"askId,omitempty"`
	ExpectsReply bool   `json:"expects_reply,omitempty"`
	// Selector places an open ask among several from one sender: oldest, queued or latest.
	Selector   string `json:"selector,omitempty"`
	ReplyTo    string `json:"replyTo,omitempty"`
	Thread     string `json:"thread,omitempty"`
	ReceivedAt int64  `json:"received_at"`
	Read       bool   `json:"read"`
	Body
}

// EntryOf shows received mail with no text longer than textLimit bytes.
func EntryOf(m intercom.Message, textLimit int) Entry {
	e := Entry{From: PartyOf(m.From), ContextID: intercom.ContextPrefix + m.ID, ReplyTo: m.ReplyTo, ReceivedAt: m.SentAt, Read: m.Read,
		Body: BodyOf(m, textLimit)}
	if m.Thread != m.ReplyTo {
		e.Thread = m.Thread
	}
	if !m.ExpectsReply || !m.Open {
		return e
	}
	e.AskID, e.ExpectsReply = intercom.AskPrefix+m.ID, true
	// An ask has the most fields, so it goes without those that say nothing.
	if e.Kind == intercom.Plain {
		e.Kind = ""
	}
	if len(e.Attachments) == 0 {
		e.Attachments = nil
	}
	return e
}

// OpenAsk is an ask that awaits its answer. One that is also in the page of unread mail has only its AskID and Selector.
type OpenAsk struct{ Entry }

// MarshalJSON leaves out the fields of an ask that is given by id alone.
func (a OpenAsk) MarshalJSON() ([]byte, error) {
	if a.ContextID != "" {
		return excerpt.JSON(a.Entry), nil
	}
	return excerpt.JSON(struct {
		AskID    string `json:"askId"`
		Selector string `json:"selector,omitempty"`
	}{a.AskID, a.Selector}), nil
}

// Tasks are the newest open tasks that the session was sent, and that it sent, newest first.
type Tasks struct {
	Owed      []Task `json:"tasks_owed,omitzero"`
	Awaited   []Task `json:"tasks_awaited,omitzero"`
	MoreTasks int    `json:"more_tasks,omitempty"`
}

// Task is the start of an open task, and its other party. One that is also in the page of unread mail has only its ContextID.
type Task struct {
	ContextID  string `json:"contextId"`
	From       Party  `json:"from,omitzero"`
	To         Party  `json:"to,omitzero"`
	Text       string `json:"text,omitempty"`
	NextOffset *int   `json:"next_offset,omitempty"`
}

// WithOpen adds to a page of unread mail as many open items as fit, and up to maxTasks tasks of each sort.
func (p Pending) WithOpen(open intercom.Outstanding, maxTasks, limit int) Pending {
	inPage := map[string]bool{}
	for _, entry := range p.Unread {
		inPage[entry.ContextID] = true
	}
	return excerpt.Fit(limit, MaxListed, func(n int) Pending {
		p.Asks = openAsks(open.Asks, n, inPage)
		p.MoreAsks = open.Asks.Count - len(p.Asks)
		p.Tasks = tasks(open, min(n, maxTasks), inPage)
		return p
	})
}

func newest(items intercom.OpenItems, n int) []intercom.Message {
	return items.Newest[:min(n, len(items.Newest))]
}

func openAsks(open intercom.OpenItems, n int, inPage map[string]bool) []OpenAsk {
	listed := slices.Clone(newest(open, n))
	slices.Reverse(listed)
	asks := make([]OpenAsk, len(listed))
	for i, m := range listed {
		entry := EntryOf(m, askBytes)
		if inPage[entry.ContextID] {
			entry = Entry{AskID: entry.AskID}
		}
		sameSender := func(other intercom.Message) bool { return other.From == m.From }
		earlier, later := slices.ContainsFunc(listed[:i], sameSender), slices.ContainsFunc(listed[i+1:], sameSender)
		switch {
		case later && (earlier || len(listed) < open.Count): // The oldest may be among those that are not listed.
			entry.Selector = "queued"
		case later:
			entry.Selector = "oldest"
		case earlier:
			entry.Selector = "latest"
		}
		asks[i] = OpenAsk{entry}
	}
	return asks
}

// tasks lists up to n of each sort. An empty list is nil.
func tasks(open intercom.Outstanding, n int, inPage map[string]bool) (listed Tasks) {
	brief := func(m intercom.Message, task Task) Task {
		task.ContextID = intercom.ContextPrefix + m.ID
		if inPage[task.ContextID] {
			return Task{ContextID: task.ContextID}
		}
		task.Text, task.NextOffset = cut(m.Text, taskBytes)
		return task
	}
	for _, m := range newest(open.TasksOwed, n) {
		listed.Owed = append(listed.Owed, brief(m, Task{From: PartyOf(m.From)}))
	}
	for _, m := range newest(open.TasksAwaited, n) {
		listed.Awaited = append(listed.Awaited, brief(m, Task{To: PartyOf(m.To)}))
	}
	listed.MoreTasks = open.TasksOwed.Count + open.TasksAwaited.Count - len(listed.Owed) - len(listed.Awaited)
	return listed
}

// TasksOf lists up to n tasks of each sort. An empty list is shown as such.
func TasksOf(open intercom.Outstanding, n int) Tasks {
	listed := tasks(open, n, nil)
	listed.Owed, listed.Awaited = append([]Task{}, listed.Owed...), append([]Task{}, listed.Awaited...)
	return listed
}
