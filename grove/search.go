package grove

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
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
			ids, err := selectPage(ctx, tx, paging, only[int64], "rowid", from, order, args...)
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
