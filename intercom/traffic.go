package intercom

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/sqlite"
)

// This file is the view of the person who runs the agents: all the mail of a scope. It marks nothing.

// Passing is a message in anyone's mail, and how far it has got.
type Passing struct {
	Message
	Progress Progress
}

// Filter selects from a scope's mail as Query does from a session's.
type Filter struct {
	Query
	// Own leaves out what the session neither sent nor received.
	Own bool
}

// inScope is true of a message m with an end in the scope ?1.
const inScope = `EXISTS (SELECT 1 FROM peers WHERE key IN (m.sender, m.recipient) AND scope = ?1)`

// Traffic returns the last limit messages that match, newest first, and whether there are earlier ones.
func (s *Session) Traffic(filter Filter, limit int) (found []Passing, more bool, err error) {
	selection, err := s.selectTraffic(filter)
	if err != nil {
		return nil, false, err
	}
	positions, err := selection.find(0, "DESC", min(limit, math.MaxInt-1)+1)
	if err == nil {
		found, err = s.store.passing(positions[:min(len(positions), limit)])
	}
	return found, len(positions) > limit, err
}

// Follow gives show the last backlog messages that match, oldest first, and then each new one, until ctx ends or show fails.
func (s *Session) Follow(ctx context.Context, filter Filter, backlog int, show func(Passing) error) error {
	const batch = 64
	selection, err := s.selectTraffic(filter)
	if err != nil {
		return err
	}
	after, err := s.store.newest()
	if err != nil {
		return err
	}
	if last, err := selection.find(0, "DESC", backlog); err != nil {
		return err
	} else if len(last) > 0 {
		after = min(after, last[len(last)-1]-1)
	}
	return s.store.watcher.Until(ctx, func(next *presence.Next) (bool, error) {
		next.On(s.store.root.Changes())
		newest, err := s.store.newest()
		for err == nil && after < newest {
			var positions []int64
			if positions, err = selection.find(after, "ASC", batch); len(positions) == 0 {
				after = newest
				break
			}
			after = positions[len(positions)-1]
			var found []Passing
			found, err = s.store.passing(positions)
			for _, m := range found {
				if err := show(m); err != nil {
					return false, err
				}
			}
		}
		return false, err
	})
}

func (s *Store) newest() (int64, error) {
	if s.db.Replaced() { // Nothing new would ever come.
		return 0, sqlite.ErrReplaced
	}
	return read(s, func(t *tx) (seq int64, err error) {
		err = t.Scan(fields(&seq), "SELECT ifnull(max(seq), 0) FROM messages")
		return seq, err
	})
}

// selection is a Filter as SQL.
type selection struct {
	store *Store
	// order is the column of positions that from is sorted by.
	from, order string
	where       []string
	args        []any
}

// and adds a condition, in which each $ stands for the argument.
func (s *selection) and(condition string, arg any) {
	s.args = append(s.args, arg)
	s.where = append(s.where, strings.ReplaceAll(condition, "$", fmt.Sprintf("?%d", len(s.args))))
}

func (s *Session) selectTraffic(filter Filter) (*selection, error) {
	return read(s.store, func(t *tx) (*selection, error) {
		const party = "(sender = $ OR recipient = $)"
		found := &selection{store: s.store, from: "messages m", order: "seq"}
		found.and(inScope, s.scope)
		if filter.Own {
			found.and(party, s.key)
		}
		var withErr, threadErr, searchErr, beforeErr error
		if filter.With != "" {
			var peer Peer
			peer, withErr = t.resolve(s.scope, filter.With)
			found.and(party, peer.key)
		}
		if filter.Thread != "" {
			var m Message
			m, threadErr = t.anyMessage(s.scope, filter.Thread)
			root, thread, _ := position(cmp.Or(m.Thread, m.ID))
			found.and(fmt.Sprintf("(thread != '' AND thread = $ OR seq = %d)", root), thread)
		}
		if filter.Search != "" {
			var match string
			match, searchErr = matchAll(0, filter.Search)
			_, words, _ := strings.Cut(match, " AND ") // without the party
			found.from, found.order = "search CROSS JOIN messages m ON seq = search.rowid", "search.rowid"
			found.and("search MATCH $", words)
		}
		if filter.Before != "" {
			var before int64
			before, _, beforeErr = position(filter.Before)
			found.and(found.order+" < $", before)
		}
		return found, cmp.Or(withErr, threadErr, searchErr, beforeErr)
	})
}

// find returns positions beyond after, in the direction ASC or DESC.
func (s *selection) find(after int64, direction string, limit int) ([]int64, error) {
	if s.order != "seq" {
		if err := s.store.index(); err != nil {
			return nil, err
		}
	}
	query := fmt.Sprintf("SELECT seq FROM %s WHERE %s AND %s > ? ORDER BY %[3]s %s LIMIT ?", s.from, strings.Join(s.where, " AND "), s.order, direction)
	return read(s.store, func(t *tx) ([]int64, error) {
		return column[int64](t, query, append(slices.Clone(s.args), after, limit)...)
	})
}

// passing loads the messages at these positions, but for any that has just been pruned.
func (s *Store) passing(positions []int64) ([]Passing, error) {
	return read(s, func(t *tx) (all []Passing, err error) {
		for _, seq := range positions {
			found, err := t.messages("WHERE seq = ?", seq)
			if err != nil {
				return nil, err
			}
			all = append(all, t.withProgress(found)...)
		}
		return all, nil
	})
}

func (t *tx) withProgress(messages []Message) []Passing {
	all := make([]Passing, len(messages))
	for i, m := range messages {
		all[i] = Passing{m, t.progress(m)}
	}
	return all
}

// AnyMessage returns a message of the session's scope, whoever it is between.
func (s *Session) AnyMessage(id string) (Passing, error) {
	return read(s.store, func(t *tx) (Passing, error) {
		m, err := t.anyMessage(s.scope, id)
		return Passing{m, t.progress(m)}, err
	})
}

func (t *tx) anyMessage(scope, id string) (Message, error) {
	seq, bare, _ := position(id) // What is no id matches nothing.
	m, err := first(t.messages("WHERE "+inScope+" AND seq = ?2", scope, seq))
	if errors.Is(err, sql.ErrNoRows) || err == nil && m.ID != bare {
		return Message{}, refuse("there is no message %.60q; take an id from the history", id)
	}
	return m, err
}
