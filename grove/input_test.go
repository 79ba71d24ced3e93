package grove_test

import (
	"slices"
	"strings"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/internal/expect"
)

func TestInputIsTakenUpToItsLimitAndNoFurther(t *testing.T) {
	w, ctx := newTestStore(t), t.Context()
	id := w.work("T", "").ID
	note := func(d grove.Draft) grove.Code { return code(w.WriteNote(ctx, d)) }
	work := func(n grove.NewWork) grove.Code { n.Project = "p"; return code(w.CreateWork(ctx, n)) }
	update := func(c grove.WorkChange) grove.Code { c.ID = id; return code(w.UpdateWork(ctx, c)) }
	const twoMiB = 2 << 20
	for name, test := range map[string]struct {
		unit  string
		limit int
		try   func(string) grove.Code
	}{
		"project name": {"a", 100, func(s string) grove.Code { return code(w.CreateProject(ctx, s, t.TempDir(), nil)) }},
		"pattern":      {"é", 200, func(s string) grove.Code { return code(w.Scan(ctx, "p", grove.ScanOptions{Exclude: []string{s}})) }},
		"patterns": {"a", 100, func(s string) grove.Code {
			return code(w.Scan(ctx, "p", grove.ScanOptions{Exclude: slices.Repeat([]string{"a"}, len(s))}))
		}},
		"key":        {"a", 120, func(s string) grove.Code { return note(grove.Draft{Key: s, Title: "T", Body: "b"}) }},
		"note title": {"é", 300, func(s string) grove.Code { return note(grove.Draft{Key: "k", Title: s, Body: "b"}) }},
		"author":     {"é", 256, func(s string) grove.Code { return note(grove.Draft{Key: "k", Title: "T", Body: "b", Author: s}) }},
		// One word, and the kind that the stemmer is slowest on.
		"body":       {"ay", twoMiB / 2, func(s string) grove.Code { return note(grove.Draft{Key: "k", Title: "T", Body: s}) }},
		"work title": {"é", 300, func(s string) grove.Code { return work(grove.NewWork{Title: s}) }},
		"new title":  {"é", 300, func(s string) grove.Code { return update(grove.WorkChange{Title: &s}) }},
		"issue":      {"a", 2000, func(s string) grove.Code { return work(grove.NewWork{Title: "T", IssueURL: s}) }},
		"plan":       {"a", twoMiB, func(s string) grove.Code { return work(grove.NewWork{Title: "T", Plan: s}) }},
		"notes":      {"a", twoMiB, func(s string) grove.Code { return update(grove.WorkChange{Notes: &s}) }},
		"search":     {"重", 500, func(s string) grove.Code { return code(w.Search(ctx, "", s, all)) }},
		"gaps":       {"é", 200, func(s string) grove.Code { return code(w.Gaps(ctx, "p", grove.GapFilter{Query: s}, all)) }},
		"blueprint":  {"é", 200, func(s string) grove.Code { return code(w.Blueprint(ctx, "p", grove.BlueprintFilter{Query: s}, all)) }},
	} {
		atLimit := strings.Repeat(test.unit, test.limit)
		expect.Equal(t, name, []grove.Code{test.try(atLimit), test.try(atLimit + test.unit)}, []grove.Code{"", grove.Invalid})
	}
}

func TestANoteComesBackAsItWasWritten(t *testing.T) {
	w := newTestStore(t)
	const body = "  '); DROP TABLE knowledge; --\r\n\x00after a NUL 🌳\n\n"
	w.note("p", "k", "T", body)
	expect.Equal(t, "body", must(w.Note(t.Context(), "", "k", nil)).Body, body)
}
