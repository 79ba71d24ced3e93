package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

const defaultHistory = 20

// HistoryArgs are the arguments of intercom_history.
type HistoryArgs struct {
	With       string `json:"with,omitempty" jsonschema:"Peer"`
	Thread     string `json:"thread,omitempty" jsonschema:"Any message id in it"`
	Search     string `json:"search,omitempty" jsonschema:"Words that must all occur"`
	Before     string `json:"before,omitempty" jsonschema:"Message id"`
	Limit      int    `json:"limit,omitempty"`
	ID         string `json:"id,omitempty" jsonschema:"One message, from offset"`
	Offset     int    `json:"offset,omitempty"`
	Attachment int    `json:"attachment,omitempty"`

	// These are the other names that results give to a message's id.
	MessageID string `json:"message_id,omitempty" unlisted:"true"`
	ContextID string `json:"contextId,omitempty" unlisted:"true"`
	AskID     string `json:"askId,omitempty" unlisted:"true"`
}

func (c call) history(_ context.Context, args HistoryArgs) (history History, err error) {
	id, err := oneMessage(args.ID, args.MessageID, args.ContextID, args.AskID)
	query := intercom.Query{With: args.With, Thread: args.Thread, Search: args.Search, Before: args.Before}
	switch {
	case err != nil:
	case args.Limit < 0 || args.Offset < 0:
		err = errors.New("limit and offset must not be negative")
	case id != "" && query != intercom.Query{}:
		err = errors.New("id gives one message, and goes with none of with, thread, search and before")
	case id != "":
		history, err = c.oneRecord(id, args.Attachment, args.Offset)
	case args.Offset != 0 || args.Attachment != 0:
		err = errors.New("offset and attachment need the id of a message; to page a list, use before")
	default:
		history, err = c.records(query, cmp.Or(args.Limit, defaultHistory))
	}
	if slices.ContainsFunc(history.Messages, Record.IsCut) {
		history.Note = cutNote
	}
	return history, err
}

func (c call) records(query intercom.Query, most int) (history History, err error) {
	page := view.NewPage[Record](c.limit)
	err = c.session.History(query, func(m intercom.Tracked) bool {
		build := func(textLimit int) Record { return view.RecordOf(m, textLimit) }
		if len(page.Items) < most && page.Add(c.limit/defaultHistory, build) {
			return true
		}
		history.NextBefore = page.Items[len(page.Items)-1].ID
		return false
	})
	history.Messages = page.Items
	return history, err
}

// oneRecord gives one message or, with an attachment's number or an offset, only that text from there on.
func (c call) oneRecord(id string, attachment, offset int) (History, error) {
	m, err := c.session.Message(id)
	if err != nil {
		return History{}, err
	}
	text := &m.Text
	switch {
	case attachment < 0 || attachment > len(m.Attachments):
		return History{}, fmt.Errorf("that message has %d attachments, counted from 1", len(m.Attachments))
	case attachment > 0:
		m.Text, m.Options, m.Attachments = "", nil, m.Attachments[attachment-1:attachment]
		text = &m.Attachments[0].Content
	case offset > 0:
		m.Options, m.Attachments = nil, nil
	}
	if offset > len(*text) || offset < len(*text) && !utf8.RuneStart((*text)[offset]) {
		return History{}, fmt.Errorf("offset %d is not the start of a character in that text of %d bytes; use a next_offset", offset, len(*text))
	}
	*text = (*text)[offset:]
	page := view.NewPage[Record](c.limit)
	page.Add(c.limit, func(textLimit int) Record {
		record := view.RecordOf(m, textLimit)
		next := record.NextOffset
		if attachment > 0 {
			next = record.Attachments[0].NextOffset
		}
		if next != nil {
			*next += offset
		}
		return record
	})
	return History{Messages: page.Items}, nil
}
