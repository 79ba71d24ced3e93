package intercom

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/sqlite"
)

// queryBatch is how many messages a query finds while it has the database.
const queryBatch = 32

// Query selects stored mail, and marks none as read. Its fields narrow each other.
type Query struct {
	// Everyone selects from all the mail of the session's scope, and not only what the session sent or received.
	// It is for the person who runs the agents.
	Everyone bool
	// With is the address of a party.
	With string
	// Thread is the id of any message in it.
	Thread string
	// Search holds words that must all occur in the text or attachments. It has no syntax.
	Search string
	// Before is the id of the last message of the page before.
	Before string
}

// History offers the matching mail to take, newest first, until it refuses one.
func (s *Session) History(query Query, take func(Tracked) bool) error {
	selection, err := s.selectMail(query)
	if err != nil {
		return err
	}
	for before := selection.before; ; {
		positions, err := selection.positions(0, before, "DESC", queryBatch)
		if err != nil || len(positions) == 0 {
			return err
		}
		if all, err := s.store.offer(positions, take); err != nil || !all {
			return err
		}
		before = positions[len(positions)-1]
	}
}

// Follow offers take the last backlog messages that match, oldest first, and then each new one, until ctx ends or take refuses.
func (s *Session) Follow(ctx context.Context, query Query, backlog int, take func(Tracked) bool) error {
	selection, err := s.selectMail(query)
	if err != nil {
		return err
	}
	after, err := s.store.lastPosition()
	if err != nil {
		return err
	}
	earlier, err := selection.positions(0, after+1, "DESC", backlog)
	if err != nil {
		return err
	}
	if len(earlier) > 0 {
		after = earlier[len(earlier)-1] - 1
	}
	return s.store.watcher.Until(ctx, func(next *presence.Next) (done bool, err error) {
		next.On(s.store.root.Changes())
		last, err := s.store.lastPosition()
		if err != nil {
			return false, err
		}
		for after < last {
			positions, err := selection.positions(after, last+1, "ASC", queryBatch)
			if err != nil {
				return false, err
			}
			if len(positions) == 0 {
				after = last
				break
			}
			if all, err := s.store.offer(positions, take); err != nil || !all {
				return true, err
			}
			after = positions[len(positions)-1]
		}
		return false, nil
	})
}

// Message returns one message that the session sent or received, whole.
func (s *Session) Message(id string) (Tracked, error) { return s.store.tracked(id, ofPeer, s.key) }

// AnyMessage returns a message of the session's scope, whoever it is between.
func (s *Session) AnyMessage(id string) (Tracked, error) {
	return s.store.tracked(id, inScope, s.scope)
}

func (s *Store) tracked(id, condition string, arg any) (Tracked, error) {
	return read(s, func(t *tx) (Tracked, error) {
		m, err := t.find(id, condition, arg)
		if err != nil {
			return Tracked{}, err
		}
		return t.track(m), nil
	})
}

func (s *Store) lastPosition() (int64, error) {
	if s.db.Replaced() { // Nothing new would ever come.
		return 0, sqlite.ErrReplaced
	}
	return read(s, func(t *tx) (int64, error) { return value[int64](t, "SELECT ifnull(max(seq), 0) FROM messages") })
}

// offer gives take the message at each position, unless that has just been pruned, and reports whether it took them all.
func (s *Store) offer(positions []int64, take func(Tracked) bool) (all bool, err error) {
	for _, seq := range positions {
		found, err := read(s, func(t *tx) ([]Tracked, error) {
			messages, err := t.messages("WHERE seq = ?", seq)
			return t.trackAll(messages), err
		})
		if err != nil {
			return false, err
		}
		if len(found) > 0 && !take(found[0]) {
			return false, nil
		}
	}
	return true, nil
}

// selection is a Query as SQL. Its result is the union of its sources, each of which is an index that is already in
// the order of positions. So a query costs in proportion to its answer, and not to the store.
type selection struct {
	store      *Store
	sources    []string
	conditions []string
	args       []any
	searches   bool
	before     int64
}

// bind returns the placeholder of a new argument.
func (s *selection) bind(arg any) string {
	s.args = append(s.args, arg)
	return fmt.Sprintf("?%d", len(s.args))
}

// require keeps the messages that meet one of the alternatives, and looks them up by those.
// A later call is taken to be the narrower one.
func (s *selection) require(alternatives ...string) {
	s.sources = alternatives
	s.conditions = append(s.conditions, "("+strings.Join(alternatives, " OR ")+")")
}

func (s *selection) requireParty(key int64) {
	party := s.bind(key)
	s.require("sender = "+party, "recipient = "+party)
}

func (s *Session) selectMail(query Query) (*selection, error) {
	return read(s.store, func(t *tx) (*selection, error) {
		found := &selection{store: s.store, before: math.MaxInt64}
		visible, viewer, party := ofPeer, any(s.key), s.key
		if query.Everyone {
			visible, viewer, party = inScope, s.scope, 0
		}
		found.bind(viewer) // It is the ?1 of visible.
		found.require(visible)
		if query.With != "" {
			other, err := s.resolve(t, query.With)
			if err != nil {
				return nil, err
			}
			found.requireParty(other.key)
			if other.key == party {
				found.require("sender = recipient")
			}
		}
		if !query.Everyone {
			found.requireParty(s.key)
		}
		if query.Thread != "" {
			m, err := t.find(query.Thread, visible, viewer)
			if err != nil {
				return nil, err
			}
			// The thread may have begun on another machine, and then its first message is not here.
			root, err := t.find(m.threadID(), visible, viewer)
			if err != nil && !IsUnknownMessage(err) {
				return nil, err
			}
			found.require("thread != '' AND thread = "+found.bind(m.threadID()), "seq = "+found.bind(root.seq))
		}
		if query.Search != "" {
			match, err := matchAll(party, query.Search)
			if err != nil {
				return nil, err
			}
			found.sources, found.searches = []string{"search MATCH " + found.bind(match)}, true
		}
		if query.Before == "" {
			return found, nil
		}
		var err error
		found.before, err = t.cursor(query.Before)
		return found, err
	})
}

// positions returns up to limit matching positions between two others, in the direction ASC or DESC.
func (s *selection) positions(after, before int64, direction string, limit int) ([]int64, error) {
	from, position := "messages m", "seq"
	if s.searches {
		from, position = "search CROSS JOIN messages m ON seq = search.rowid", "search.rowid"
		if err := s.store.index(); err != nil {
			return nil, err
		}
	}
	n := len(s.args)
	var selects []string
	for _, source := range s.sources {
		// IS TRUE keeps SQLite from choosing an index by the conditions, in place of the source's.
		selects = append(selects, fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE %[3]s AND %[1]s > ?%[4]d AND %[1]s < ?%[5]d AND (%[6]s) IS TRUE",
			position, from, source, n+1, n+2, strings.Join(s.conditions, " AND ")))
	}
	statement := strings.Join(selects, " UNION ") + " ORDER BY 1 " + direction + limitTo(n+3)
	return read(s.store, func(t *tx) ([]int64, error) {
		return column[int64](t, statement, append(slices.Clone(s.args), after, before, limit)...)
	})
}
