package tools

import (
	"context"
	"slices"
	"strings"

	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
)

const (
	// Open asks and tasks are repeated in every result, so only the oldest are listed, and briefly.
	maxListed  = 25
	briefBytes = 300
)

// PendingArgs are the arguments of intercom_pending.
type PendingArgs struct {
	MarkRead bool   `json:"mark_read,omitempty"`
	WaitMS   int64  `json:"wait_ms,omitempty" max:"3600000" jsonschema:"Wait this long for mail"`
	After    string `json:"after,omitempty" jsonschema:"contextId that the last page ended with"`
}

// Pending is the result of intercom_pending.
type Pending struct {
	Unread []Entry `json:"unread_messages"`
	// More counts the unread messages beyond this page.
	More int `json:"more,omitempty"`
	Open
	Note string `json:"note,omitempty"`
}

// Open is what awaits an answer or a result.
type Open struct {
	Asks     []Entry `json:"pending_asks"`
	MoreAsks int     `json:"more_asks,omitempty"`
	Tasks
}

// Tasks are the open tasks that the session was sent, and those that it sent.
type Tasks struct {
	Owed      []Task `json:"tasks_owed"`
	Awaited   []Task `json:"tasks_awaited"`
	MoreTasks int    `json:"more_tasks,omitempty"`
}

// Task is the start of an open task, and its other party.
type Task struct {
	ContextID  string `json:"contextId"`
	From       Party  `json:"from,omitzero"`
	To         Party  `json:"to,omitzero"`
	Text       string `json:"text"`
	NextOffset *int   `json:"next_offset,omitempty"`
}

// Entry is received mail.
type Entry struct {
	From         Party  `json:"from"`
	ContextID    string `json:"contextId"`
	AskID        string `json:"askId,omitempty"`
	ExpectsReply bool   `json:"expects_reply,omitempty"`
	// Selector places an ask among several from one sender: oldest, queued or latest.
	Selector   string `json:"selector,omitempty"`
	ReplyTo    string `json:"replyTo,omitempty"`
	Thread     string `json:"thread,omitempty"`
	ReceivedAt int64  `json:"received_at"`
	Read       bool   `json:"read"`
	Body
}

func entry(m intercom.Message, limit int) Entry {
	e := Entry{From: party(m.From), ContextID: "ctx-" + m.ID, ReplyTo: m.ReplyTo, ReceivedAt: m.SentAt, Read: m.Read, Body: body(m, limit)}
	if m.Thread != m.ReplyTo {
		e.Thread = m.Thread
	}
	if m.ExpectsReply && m.Open {
		e.AskID, e.ExpectsReply = "ask-"+m.ID, true
	}
	return e
}

// Pending returns a page of unread mail, and what is open.
func (d Desk) Pending(ctx context.Context, args PendingArgs) (Pending, error) {
	wait, err := duration("wait_ms", args.WaitMS, 0)
	if err != nil {
		return Pending{}, err
	}
	unread := newPage[Entry](d.Limit - d.Limit/4 - envelope)
	_, more, err := d.Session.Pending(ctx, intercom.Reading{MarkRead: args.MarkRead, Wait: wait, After: args.After, Take: func(m intercom.Message) bool {
		return unread.add(d.Limit, func(limit int) Entry { return entry(m, limit) })
	}})
	if err != nil {
		return Pending{}, err
	}
	// The mail may be marked by now, so it must reach the caller whatever else fails.
	open, err := d.Session.Outstanding(maxListed)
	result := Pending{Unread: unread.items, More: more, Open: excerpt.Fit(d.Limit/4+max(0, unread.room), maxListed, func(n int) Open {
		listed := open.Asks[:min(n, len(open.Asks))]
		return Open{Asks: asks(listed), MoreAsks: open.AskCount - len(listed), Tasks: tasks(open, n)}
	})}
	var notes []string
	if err != nil {
		notes = append(notes, "Open asks and tasks could not be listed: see intercom_status")
	}
	if more > 0 && args.MarkRead {
		notes = append(notes, "Call again for more")
	} else if more > 0 {
		notes = append(notes, "For more, call again with after: "+result.Unread[len(result.Unread)-1].ContextID)
	}
	if slices.ContainsFunc(result.Unread, Entry.isCut) {
		notes = append(notes, cutNote)
	}
	result.Note = strings.Join(notes, ". ")
	return result, nil
}

func asks(open []intercom.Message) []Entry {
	entries := each(open, func(m intercom.Message) Entry { return entry(m, briefBytes) })
	for i := range entries {
		sameSender := func(other Entry) bool { return other.From == entries[i].From }
		switch earlier, later := slices.ContainsFunc(entries[:i], sameSender), slices.ContainsFunc(entries[i+1:], sameSender); {
		case earlier && later:
			entries[i].Selector = "queued"
		case earlier:
			entries[i].Selector = "latest"
		case later:
			entries[i].Selector = "oldest"
		}
	}
	return entries
}

// tasks lists up to n of each sort.
func tasks(open intercom.Outstanding, n int) Tasks {
	brief := func(m intercom.Message, task Task) Task {
		task.ContextID = "ctx-" + m.ID
		task.Text, task.NextOffset = cut(m.Text, briefBytes)
		return task
	}
	owed := each(open.TasksOwed[:min(n, len(open.TasksOwed))], func(m intercom.Message) Task { return brief(m, Task{From: party(m.From)}) })
	awaited := each(open.TasksAwaited[:min(n, len(open.TasksAwaited))], func(m intercom.Message) Task { return brief(m, Task{To: party(m.To)}) })
	return Tasks{Owed: owed, Awaited: awaited, MoreTasks: open.OwedCount + open.AwaitedCount - len(owed) - len(awaited)}
}
