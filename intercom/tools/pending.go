package tools

import (
	"context"
	"slices"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

// PendingArgs are the arguments of intercom_pending.
type PendingArgs struct {
	MarkRead bool   `json:"mark_read,omitempty"`
	WaitMS   int64  `json:"wait_ms,omitempty" max:"3600000" jsonschema:"Wait this long for mail"`
	After    string `json:"after,omitempty" jsonschema:"contextId that the last page ended with"`
}

func (c call) pending(ctx context.Context, args PendingArgs) (Pending, error) {
	wait, err := waitTime("wait_ms", args.WaitMS, 0)
	if err != nil {
		return Pending{}, err
	}
	forOpenItems := c.limit / 4
	unread := view.NewPage[Entry](c.limit - forOpenItems)
	take := func(m intercom.Message) bool {
		return unread.Add(c.limit, func(textLimit int) Entry { return view.EntryOf(m, textLimit) })
	}
	_, more, err := c.session.Pending(ctx, intercom.Reading{MarkRead: args.MarkRead, Wait: withinCall(ctx, wait), After: args.After, Take: take})
	if err != nil {
		return Pending{}, err
	}
	result := Pending{Unread: unread.Items, More: more}
	// The mail may be marked by now, so it must reach the caller whatever else fails.
	open, err := c.session.Outstanding(view.MaxListed)
	if err != nil {
		result.Note = "Open asks and tasks could not be listed: see intercom_status"
	}
	if more > 0 && args.MarkRead {
		result.Note = sentences(result.Note, "Call again for more")
	} else if more > 0 {
		result.Note = sentences(result.Note, "For more, call again with after: "+result.Unread[len(result.Unread)-1].ContextID)
	}
	if slices.ContainsFunc(result.Unread, Entry.IsCut) {
		result.Note = sentences(result.Note, cutNote)
	}
	return result.WithOpenInBrief(open, c.limit), nil
}
