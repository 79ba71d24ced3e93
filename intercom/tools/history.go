package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"agent-intercom/intercom"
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
}

// History is the result of intercom_history.
type History struct {
	Messages []Record `json:"messages"`
	// NextBefore is the argument before for the next page, if there is one.
	NextBefore string `json:"next_before,omitempty"`
	Note       string `json:"note,omitempty"`
}

// Record is mail, sent or received.
type Record struct {
	ID      string            `json:"id"`
	From    Party             `json:"from"`
	To      Party             `json:"to"`
	SentAt  int64             `json:"sent_at"`
	State   intercom.Progress `json:"state"`
	Cause   string            `json:"cause,omitempty"`
	Open    bool              `json:"open,omitempty"`
	ReplyTo string            `json:"replyTo,omitempty"`
	Thread  string            `json:"thread,omitempty"`
	Body
}

// RecordOf shows a message with no text longer than limit bytes.
func RecordOf(m intercom.Message, state intercom.Progress, limit int) Record {
	return Record{m.ID, party(m.From), party(m.To), m.SentAt, state, m.Crossing.Cause, m.Open, m.ReplyTo, m.Thread, body(m, limit)}
}

// History lists the session's mail, or gives one message.
func (d Desk) History(_ context.Context, args HistoryArgs) (history History, err error) {
	records := newPage[Record](d.Limit - envelope)
	switch {
	case args.Limit < 0 || args.Offset < 0:
		err = errors.New("limit and offset must not be negative")
	case args.ID != "":
		err = d.piece(args, records)
	case args.Offset != 0 || args.Attachment != 0:
		err = errors.New("offset and attachment need the id of a message; to page a list, use before")
	default:
		query := intercom.Query{With: args.With, Thread: args.Thread, Search: args.Search, Before: args.Before}
		err = d.Session.History(query, func(m intercom.Message, state intercom.Progress) bool {
			build := func(limit int) Record { return RecordOf(m, state, limit) }
			if len(records.items) < cmp.Or(args.Limit, defaultHistory) && records.add(d.Limit/defaultHistory, build) {
				return true
			}
			history.NextBefore = records.items[len(records.items)-1].ID
			return false
		})
	}
	if history.Messages = records.items; slices.ContainsFunc(history.Messages, Record.isCut) {
		history.Note = cutNote
	}
	return history, err
}

// piece adds one message or, given an offset or an attachment, only that text from there on.
func (d Desk) piece(args HistoryArgs, records *page[Record]) error {
	m, state, err := d.Session.Message(args.ID)
	if err != nil {
		return err
	}
	text := &m.Text
	switch n := args.Attachment; {
	case n < 0 || n > len(m.Attachments):
		return fmt.Errorf("that message has %d attachments, counted from 1", len(m.Attachments))
	case n > 0:
		m.Text, m.Options, m.Attachments = "", nil, m.Attachments[n-1:n]
		text = &m.Attachments[0].Content
	case args.Offset > 0:
		m.Options, m.Attachments = nil, nil
	}
	if args.Offset > len(*text) || args.Offset < len(*text) && !utf8.RuneStart((*text)[args.Offset]) {
		return fmt.Errorf("offset %d is not the start of a character in that text of %d bytes; use a next_offset", args.Offset, len(*text))
	}
	*text = (*text)[args.Offset:]
	records.add(d.Limit, func(limit int) Record {
		record := RecordOf(m, state, limit)
		next := record.NextOffset
		if args.Attachment > 0 {
			next = record.Attachments[0].NextOffset
		}
		if next != nil {
			*next += args.Offset
		}
		return record
	})
	return nil
}
