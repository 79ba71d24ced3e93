// Package tools is the intercom as MCP tools. The shell's commands call the same functions of Desk.
package tools

import (
	"context"
	"unicode/utf8"

	"agent-intercom/intercom"
	"agent-intercom/internal/mcptool"
)

// Desk answers one session's calls.
type Desk struct {
	Session *intercom.Session
	// Limit is the size in bytes that each result must fit as JSON.
	Limit int
}

// Caller gives the session that a call comes from.
type Caller func(context.Context) (*intercom.Session, error)

// Set returns the tools.
func Set(caller Caller) *mcptool.Set {
	set := &mcptool.Set{Failure: failure, Lenient: true}
	reads := func(name, description string) mcptool.Spec {
		return mcptool.Spec{Name: "intercom_" + name, Description: description, Effect: mcptool.Reads}
	}
	adds := func(name, description string) mcptool.Spec {
		return mcptool.Spec{Name: "intercom_" + name, Description: description, Effect: mcptool.Adds}
	}
	inOrder := func(spec mcptool.Spec) mcptool.Spec {
		spec.Ordered = true
		return spec
	}
	add(set, caller, reads("whoami", "This session's intercom id and name."), Desk.Whoami)
	add(set, caller, reads("status", "Unread and open counts, tasks owed and awaited, and whether mail wakes this session."), Desk.Status)
	add(set, caller, reads("list", "List other agent sessions: busy or idle, and how mail wakes each."), Desk.List)
	add(set, caller, adds("set_summary", "Tell peers in one line what you are working on."), Desk.SetSummary)
	add(set, caller, inOrder(adds("send", "Send a message or task to another agent session without waiting. Offline peers get it on return.")), Desk.Send)
	add(set, caller, adds("ask", "Ask another agent session and wait for the answer. If the wait ends first, the answer comes as mail."), Desk.Ask)
	add(set, caller, adds("pending", "Read your mail (inbox): unread messages, open asks and tasks."), Desk.Pending)
	add(set, caller, inOrder(adds("reply", "Answer an ask or message, or end a task. Needs no selector when only one is open.")), Desk.Reply)
	add(set, caller, reads("history", "Your sent and received mail, newest first, each queued, notified or read. Also the rest of a cut text."), Desk.History)
	add(set, caller, reads("team", "Show your teams, or the named one."), Desk.Team)
	add(set, caller, adds("join", "Join, create or leave a team; with no name, list teams. Get the user's approval before creating one."), Desk.Join)
	return set
}

func add[In, Out any](set *mcptool.Set, caller Caller, spec mcptool.Spec, run func(Desk, context.Context, In) (Out, error)) {
	mcptool.Add(set, spec, func(ctx context.Context, in In) (out Out, err error) {
		session, err := caller(ctx)
		if err != nil {
			return out, err
		}
		return run(Desk{Session: session, Limit: mcptool.Limit(ctx)}, ctx, in)
	})
}

// cut returns at most limit bytes of text, and where the rest starts if there is any.
func cut(text string, limit int) (start string, next *int) {
	if len(text) <= limit {
		return text, nil
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit], &limit
}

// each maps a list to one that is never null in JSON.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
