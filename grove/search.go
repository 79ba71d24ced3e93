package grove

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"agent-intercom/internal/sqlite"
)

// indexNote makes a revision the one that search finds, and returns it.
func indexNote(ctx context.Context, tx *sql.Tx, id int64) (Note, error) {
	notes, err := selectNotes(ctx, tx, "id = ?", id)
	if err != nil {
		return Note{}, err
	}
	note := notes[0]
	title, titleForms := terms(note.Title)
	body, bodyForms := terms(note.Body)
	key, keyForms := terms(note.Key)
	return note, exec(ctx, tx, "INSERT INTO knowledge_search (rowid, title, body, forms) VALUES (?, ?, ?, ?)", id, title, body, titleForms+bodyForms+key+keyForms)
}

// Hit is a note that a search found. Its Snippet has the matching words in square brackets.
type Hit struct {
	NoteHead
	Snippet string `json:"snippet"`
}

// Hits is a page of search results, best first.
type Hits struct {
	Page[Hit]
	Query string `json:"query"`
	// Match is "all", or "partial" if no note has every word and these have some.
	Match string `json:"match"`
}

// Search finds words in the latest revision of each note: in every scope, or in that of one project.
// An empty query lists the notes, newest first.
func (s *Store) Search(ctx context.Context, project, text string, paging Paging) (Hits, error) {
	page, err := emptyPage[Hit](paging)
	if err := errors.Join(err, checkLength("query", text, maxSearch)); err != nil {
		return Hits{}, err
	}
	return read(ctx, s, func(tx *sql.Tx) (Hits, error) {
		hits := Hits{Page: page, Query: text, Match: "all"}
		scope, err := findScope(ctx, tx, project)
		if err != nil {
			return hits, err
		}
		from := "FROM knowledge_search WHERE true"
		if project != "" {
			from += fmt.Sprintf(" AND (SELECT scope FROM knowledge INDEXED BY knowledge_scope WHERE id = knowledge_search.rowid) = %d", scope)
		}
		q := parseQuery(text)
		find := func(from, order string, args ...any) error {
			ids, err := selectPage(ctx, tx, paging, func(id *int64) []any { return []any{id} }, "rowid", from, order, args...)
			if err != nil {
				return err
			}
			hits.Total = ids.Total
			hits.Items, err = sqlite.All(ctx, tx, func(h *Hit) []any { return append(h.fields(), snippetOf{q, &h.Snippet}) },
				"SELECT "+noteHeadColumns+", k.body FROM json_each(?) chosen CROSS JOIN knowledge k ON k.id = chosen.value", asJSON{ids.Items})
			return err
		}
		const matching, bestFirst = " AND knowledge_search MATCH ?", "bm25(knowledge_search, 4, 1, 1), rowid DESC"
		switch {
		case strings.TrimSpace(text) == "":
			err = find(from, "rowid DESC")
		case len(q.all) > 0:
			err = find(from+matching, bestFirst, strings.Join(q.all, " AND "))
		}
		if err == nil && hits.Total == 0 && len(q.terms) > 1 {
			hits.Match = "partial"
			err = find(from+matching, bestFirst, q.anyTerm())
		}
		return hits, err
	})
}

func (q query) anyTerm() string {
	phrases := make([]string, len(q.telling))
	for i, t := range q.telling {
		phrases[i] = phrase(t)
	}
	return strings.Join(phrases, " OR ")
}

// snippetOf scans a body into its snippet, so that a page never holds more than one body.
type snippetOf struct {
	query query
	into  *string
}

func (s snippetOf) Scan(source any) error {
	body, _ := source.(string)
	*s.into = s.query.snippet(body)
	return nil
}

const (
	snippetWords = 24
	snippetLead  = 4 // words before the first hit
	snippetBytes = 600
)

// snippet returns the first stretch of body that holds the most terms.
func (q query) snippet(body string) string {
	type word struct {
		span
		term uint64 // one bit, or none
	}
	var all []word
	first, most := 0, 0
	for at := range words(body) {
		w := word{span: at}
		if hit := q.hit(body[at.start:at.end]); hit >= 0 {
			w.term = 1 << (hit % 64)
		}
		all = append(all, w)
		if w.term != 0 {
			var seen uint64
			from := len(all) - 1
			for i := from; i >= max(0, len(all)-snippetWords+snippetLead); i-- {
				if all[i].term&^seen != 0 {
					seen, from = seen|all[i].term, i
				}
			}
			if count := bits.OnesCount64(seen); count > most {
				first, most = max(0, from-snippetLead), count
			}
		}
		if most == len(q.telling) && len(all) > first+snippetWords {
			break
		}
	}
	var text strings.Builder
	at, end := 0, len(body)
	if first > 0 {
		text.WriteString("…")
		at = all[first].start
	}
	if all = all[first:]; len(all) > snippetWords {
		all = all[:snippetWords]
		end = all[snippetWords-1].end
	}
	for _, w := range all {
		if w.term != 0 {
			text.WriteString(body[at:w.start] + "[" + body[w.start:w.end] + "]")
			at = w.end
		}
	}
	text.WriteString(body[at:end])
	if end < len(body) {
		text.WriteString("…")
	}
	return Clip(strings.Join(strings.Fields(text.String()), " "), snippetBytes)
}

// Clip cuts text to about limit bytes, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
