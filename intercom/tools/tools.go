// Package tools is the intercom as MCP tools.
package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/internal/mcptool"
)

// call is one call of a tool.
type call struct {
	session *intercom.Session
	// limit is the size in bytes that the result must fit as JSON.
	limit int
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
	add(set, caller, reads("whoami", "This session's intercom id and name."), call.whoami)
	add(set, caller, reads("status", "Unread and open counts, tasks owed and awaited, and whether mail wakes this session."), call.status)
	add(set, caller, reads("list", "List other agent sessions: busy, idle or blocked, and how mail wakes each."), call.list)
	add(set, caller, adds("set_summary", "Tell peers in one line what you are working on."), call.setSummary)
	add(set, caller, inOrder(adds("send", "Send a message or task to another agent session without waiting. Offline peers get it on return.")), call.send)
	add(set, caller, adds("ask", "Ask another agent session and wait for the answer. If the wait ends first, the answer comes as mail."), call.ask)
	add(set, caller, adds("pending", "Read your mail (inbox): unread messages, open asks and tasks."), call.pending)
	add(set, caller, inOrder(adds("reply", "Answer an ask or message, or end a task. Needs no id when only one is open.")), call.reply)
	add(set, caller, reads("history", "Your sent and received mail, newest first, each with how far it got. Also the rest of a cut text."), call.history)
	add(set, caller, reads("team", "Show your teams, or the named one."), call.team)
	add(set, caller, adds("join", "Join, create or leave a team; with no name, list teams. Get the user's approval before creating one."), call.join)
	add(set, caller, inOrder(adds("claim", claimDescription)), call.claim)
	return set
}

func add[In, Out any](set *mcptool.Set, caller Caller, spec mcptool.Spec, run func(call, context.Context, In) (Out, error)) {
	mcptool.Add(set, spec, func(ctx context.Context, in In) (out Out, err error) {
		session, err := caller(ctx)
		if err != nil {
			return out, err
		}
		session.KeepClaims()
		return run(call{session: session, limit: mcptool.Limit(ctx)}, ctx, in)
	})
}

// waitTime checks an argument in milliseconds.
func waitTime(name string, ms, least int64) (time.Duration, error) {
	if most := intercom.MaxWait.Milliseconds(); ms < least || ms > most {
		return 0, fmt.Errorf("%s must be from %d to %d (an hour)", name, least, most)
	}
	return time.Duration(ms) * time.Millisecond, nil
}

// withinCall shortens a wait so that it ends before the host gives up on the call, which would lose the result.
func withinCall(ctx context.Context, wait time.Duration) time.Duration {
	const margin = 15 * time.Second
	if longest := mcptool.Host(ctx).LongestCall; longest > 0 {
		return min(wait, longest-margin)
	}
	return wait
}

// agreed returns the value of an argument that has several names, and refuses two different values.
func agreed(what string, values ...string) (string, error) {
	var found string
	for _, value := range values {
		if found != "" && value != "" && value != found {
			return "", fmt.Errorf("%.60q and %.60q are both given as %s; give one", found, value, what)
		}
		if value != "" {
			found = value
		}
	}
	return found, nil
}

// oneMessage is agreed for the ids of a message, which may be in different forms. It returns the first as it was given.
func oneMessage(ids ...string) (string, error) {
	bare := make([]string, len(ids))
	for i, id := range ids {
		ids[i], bare[i] = strings.TrimSpace(id), intercom.BareID(id)
	}
	_, err := agreed("the message's id", bare...)
	return cmp.Or(ids...), err
}

const cutNote = "Where there is a next_offset, intercom_history({id, offset}) gives the rest; add attachment (from 1) for an attachment's"

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), ". ")
}
