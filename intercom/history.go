package intercom

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode"
)

// Progress is how far a message has got.
type Progress string

// The steps of a message.
const (
	Queued   Progress = "queued"
	Notified Progress = "notified"
	Read     Progress = "read"
)

const maxSearchWords = 32

// Query selects from a session's own mail, sent and received. Its fields narrow each other.
type Query struct {
	// With is the address of the other party.
	With string
	// Thread is the id of any message in it.
	Thread string
	// Search holds words that must all occur in the text or attachments. It has no syntax.
	Search string
	// Before is the id of the last message of the page before.
	Before string
}

// History offers the matching mail to take, newest first, until it refuses one. It marks nothing as read.
func (s *Session) History(query Query, take func(Message, Progress) bool) error {
	if query.Search != "" {
		if err := s.store.index(); err != nil {
			return err
		}
	}
	_, err := read(s.store, func(t *tx) (struct{}, error) { return struct{}{}, s.history(t, query, take) })
	return err
}

func (s *Session) history(t *tx, query Query, take func(Message, Progress) bool) error {
	find, err := s.finder(t, query)
	before := int64(math.MaxInt64)
	if err == nil && query.Before != "" {
		before, _, err = position(query.Before)
	}
	for err == nil {
		var batch []int64
		if batch, err = find(before); len(batch) == 0 {
			break
		}
		for _, before = range batch {
			m, err := first(t.messages("WHERE seq = ?", before))
			if err != nil {
				return err
			}
			if !take(m, t.progress(m)) {
				return nil
			}
		}
	}
	return err
}

// finder returns a function that gives the next few matching positions before one, descending.
// Each source is an index that is already in that order, so the cost follows the answer.
func (s *Session) finder(t *tx, query Query) (func(before int64) ([]int64, error), error) {
	var other Peer
	var root Message
	var err error
	if query.With != "" {
		other, err = t.resolve(s.scope, query.With)
	}
	if query.Thread != "" && err == nil {
		root, err = t.message(s.key, query.Thread)
	}
	thread := cmp.Or(root.Thread, root.ID)
	rootSeq, _, _ := position(thread) // Zero without a thread.
	const (
		between = ` seq < ?1 AND (sender = ?2 AND ?3 IN (0, recipient) OR recipient = ?2 AND ?3 IN (0, sender)) AND (?4 = '' OR thread = ?4 OR seq = ?5) `
		latest  = ` ORDER BY 1 DESC LIMIT 32`
	)
	statement := `SELECT seq FROM messages WHERE sender = ?2 AND` + between + `UNION SELECT seq FROM messages WHERE recipient = ?2 AND` + between + latest
	args := []any{s.key, other.key, thread, rootSeq}
	switch {
	case query.Search != "":
		statement = `SELECT search.rowid FROM search CROSS JOIN messages ON seq = search.rowid WHERE search MATCH ?6 AND search.rowid < ?1 AND` + between + latest
		match, matchErr := matchAll(s.key, query.Search)
		args, err = append(args, match), cmp.Or(err, matchErr)
	case thread != "":
		statement = `SELECT seq FROM messages WHERE thread != '' AND thread = ?4 AND` + between + `UNION SELECT seq FROM messages WHERE seq = ?5 AND` + between + latest
	}
	return func(before int64) ([]int64, error) {
		return column[int64](t, statement, append([]any{before}, args...)...)
	}, err
}

// matchAll quotes each word, so that nothing in it is read as FTS5 syntax.
func matchAll(party int64, search string) (string, error) {
	var terms []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(search, "\x00", " ")) {
		if strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }) {
			terms = append(terms, ` AND body:"`+strings.ReplaceAll(word, `"`, `""`)+`"`)
		}
		if len(terms) > maxSearchWords {
			break
		}
	}
	if len(terms) == 0 || len(terms) > maxSearchWords {
		return "", refuse("a search needs from 1 to %d words with a letter or digit in them", maxSearchWords)
	}
	return fmt.Sprintf("parties:p%d%s", party, strings.Join(terms, "")), nil
}

// Message returns one message that the session sent or received, whole.
func (s *Session) Message(id string) (m Message, progress Progress, err error) {
	progress, err = read(s.store, func(t *tx) (Progress, error) {
		if m, err = t.message(s.key, id); err != nil {
			return "", err
		}
		return t.progress(m), nil
	})
	return m, progress, err
}

// progress counts mail as read once its recipient has been shown it, marked or not.
func (t *tx) progress(m Message) Progress {
	if m.Shown {
		return Read
	}
	if m.Crossing.Progress != "" {
		return m.Crossing.Progress
	}
	if peer, err := t.peer(m.To.key); err == nil && !m.Quiet && m.seq <= peer.box.Notice().Read().Covered {
		return Notified
	}
	return Queued
}

// index brings the search index up to date, in batches so that senders get their turns.
func (s *Store) index() error {
	for {
		behind, err := read(s, func(t *tx) (behind bool, err error) {
			err = t.Scan(fields(&behind), "SELECT EXISTS (SELECT 1 FROM messages WHERE seq > (SELECT indexed FROM upkeep))")
			return behind, err
		})
		if err != nil || !behind {
			return err
		}
		if err := s.write((*tx).indexBatch); err != nil {
			return err
		}
	}
}

const indexWhere = `INSERT OR REPLACE INTO search (rowid, parties, body) SELECT seq, format('p%d p%d', sender, recipient), concat_ws(' ', text,
	(SELECT group_concat((value ->> 'name') || ' ' || (value ->> 'content'), ' ') FROM json_each(nullif(attachments, ''))))
	FROM messages WHERE `

func (t *tx) indexBatch() error {
	const batchRows, batchBytes = 200, 256 << 10
	var from, through int64
	err := t.Scan(fields(&from, &through), `SELECT indexed, ifnull((SELECT max(seq) FROM (
			SELECT seq, sum(size) OVER (ORDER BY seq) - size AS before FROM (
				SELECT seq, octet_length(text) + octet_length(attachments) AS size FROM messages WHERE seq > indexed ORDER BY seq LIMIT ?
			)) WHERE before < ?), indexed) FROM upkeep`, batchRows, batchBytes)
	return cmp.Or(err,
		t.Exec(indexWhere+"seq > ? AND seq <= ?", from, through),
		t.Exec("UPDATE upkeep SET indexed = ?", through))
}
