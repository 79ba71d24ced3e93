package view

import (
	"slices"

	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
)

const (
	// MaxListed is the most open items of each sort that a result lists.
	MaxListed = 25
	// openBytes is where the text of an open item is cut.
	openBytes = 300
	// Every read of a model repeats the open tasks, so it lists fewer and cuts them sooner.
	briefTasks, briefTaskBytes = 5, 120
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
	return e
}

// OpenAsk is an ask that awaits its answer. In a brief result, one that is among the unread mail has only its AskID and Selector.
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

// Tasks are the newest open tasks that the session was sent, and that it sent, in the order that they came.
type Tasks struct {
	Owed      []Task `json:"tasks_owed,omitzero"`
	Awaited   []Task `json:"tasks_awaited,omitzero"`
	MoreTasks int    `json:"more_tasks,omitempty"`
}

// Task is the start of an open task, and its other party. In a brief result, one that is among the unread mail has only its ContextID.
type Task struct {
	ContextID  string `json:"contextId"`
	From       Party  `json:"from,omitzero"`
	To         Party  `json:"to,omitzero"`
	Text       string `json:"text,omitempty"`
	NextOffset *int   `json:"next_offset,omitempty"`
}

// WithOpen adds the open items to a page of unread mail.
func (p Pending) WithOpen(open intercom.Outstanding) Pending {
	p.Asks = openAsks(open.Asks, MaxListed)
	p.MoreAsks = open.Asks.Count - len(p.Asks)
	p.Tasks = TasksOf(open, MaxListed)
	return p
}

// WithOpenInBrief is WithOpen for a model, which pays for each byte of every read. It does not repeat an item that is among
// the unread mail, leaves out what says nothing, and lists only as many items as fit.
func (p Pending) WithOpenInBrief(open intercom.Outstanding, limit int) Pending {
	unread := map[string]bool{}
	for i, entry := range p.Unread {
		unread[entry.ContextID] = true
		if entry.ExpectsReply && entry.Kind == intercom.Plain {
			p.Unread[i].Kind = ""
		}
	}
	return excerpt.Fit(limit, MaxListed, func(n int) Pending {
		p.Asks = openAsks(open.Asks, n)
		for i, ask := range p.Asks {
			if unread[ask.ContextID] {
				p.Asks[i].Entry = Entry{AskID: ask.AskID, Selector: ask.Selector}
			}
		}
		p.MoreAsks = open.Asks.Count - len(p.Asks)
		p.Tasks = tasks(open, min(n, briefTasks), briefTaskBytes)
		for i, task := range p.Owed {
			if unread[task.ContextID] {
				p.Owed[i] = Task{ContextID: task.ContextID}
			}
		}
		if open.TasksOwed.Count == 0 {
			p.Owed = nil
		}
		if open.TasksAwaited.Count == 0 {
			p.Awaited = nil
		}
		return p
	})
}

// newest lists the last n of the items, in the order that they came.
func newest(items intercom.OpenItems, n int) []intercom.Message {
	listed := slices.Clone(items.Newest[:min(n, len(items.Newest))])
	slices.Reverse(listed)
	return listed
}

func openAsks(open intercom.OpenItems, n int) []OpenAsk {
	listed := newest(open, n)
	asks := make([]OpenAsk, len(listed))
	for i, m := range listed {
		entry := EntryOf(m, openBytes)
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

// TasksOf lists up to n tasks of each sort.
func TasksOf(open intercom.Outstanding, n int) Tasks { return tasks(open, n, openBytes) }

func tasks(open intercom.Outstanding, n, textLimit int) Tasks {
	start := func(m intercom.Message, task Task) Task {
		task.ContextID = intercom.ContextPrefix + m.ID
		task.Text, task.NextOffset = cut(m.Text, textLimit)
		return task
	}
	owed := each(newest(open.TasksOwed, n), func(m intercom.Message) Task { return start(m, Task{From: PartyOf(m.From)}) })
	awaited := each(newest(open.TasksAwaited, n), func(m intercom.Message) Task { return start(m, Task{To: PartyOf(m.To)}) })
	return Tasks{Owed: owed, Awaited: awaited, MoreTasks: open.TasksOwed.Count + open.TasksAwaited.Count - len(owed) - len(awaited)}
}
