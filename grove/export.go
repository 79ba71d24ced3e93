package grove

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/internal/sqlite"
)

// Export is the store, or one project, as a document.
type Export struct {
	Markdown string `json:"markdown"`
}

// Export writes out findings, work items with their history and every revision of every note: of one project,
// or of all and the workspace. The blueprint is long and a scan restores it, so it is included only on request.
func (s *Store) Export(ctx context.Context, project string, withBlueprint bool) (Export, error) {
	return read(ctx, s, func(tx *sql.Tx) (Export, error) {
		scope, err := findScope(ctx, tx, project)
		if err != nil {
			return Export{}, err
		}
		projects, err := sqlite.All(ctx, tx, (*Project).fields, "SELECT "+projectColumns+" FROM projects WHERE ? = '' OR id = ? ORDER BY name", project, scope)
		if err != nil {
			return Export{}, err
		}
		var d document
		for _, p := range projects {
			d.project(p)
			err = errors.Join(err, d.findings(ctx, tx, p.ID), d.work(ctx, tx, p.ID), d.notes(ctx, tx, p.ID))
			if withBlueprint {
				err = errors.Join(err, d.blueprint(ctx, tx, p.ID))
			}
		}
		if scope == 0 {
			d.heading(1, "Workspace")
			err = errors.Join(err, d.notes(ctx, tx, 0))
		}
		return Export{strings.TrimSpace(d.String()) + "\n"}, err
	})
}

// document is Markdown in which no user's text can pass for structure.
type document struct{ strings.Builder }

// inline makes text one line, in which no link, image or HTML can start.
func inline(text string) string {
	return strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`).Replace(strings.Join(strings.Fields(text), " "))
}

func (d *document) heading(level int, text string) {
	if !strings.HasSuffix(d.String(), "\n\n") {
		d.WriteByte('\n')
	}
	fmt.Fprintf(d, "%s %s\n\n", strings.Repeat("#", level), inline(text))
}

func (d *document) bullet(format string, args ...any) {
	fmt.Fprintf(d, "- %s\n", inline(fmt.Sprintf(format, args...)))
}

func (d *document) fact(name string, value *string) {
	if value != nil && *value != "" {
		d.bullet("%s: %s", name, *value)
	}
}

// verbatim keeps text as it is, in a fence longer than any that it holds.
func (d *document) verbatim(label, text string) {
	if text == "" {
		return
	}
	longest, run := 2, 0
	for _, c := range []byte(text) {
		run++
		if c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	fmt.Fprintf(d, "\n%s:\n\n%s\n%s\n%[2]s\n", label, fence, strings.TrimSuffix(text, "\n"))
}

func (d *document) project(p Project) {
	d.heading(1, "Project "+p.Name)
	d.fact("Root", &p.RootPath)
	d.fact("Excluded", new(strings.Join(p.Exclude, ", ")))
	d.fact("Created", &p.CreatedAt)
	d.fact("Last scanned", p.LastScannedAt)
	d.fact("Warning", new(strings.Join(p.CapWarnings, "; ")))
}

func (d *document) findings(ctx context.Context, tx *sql.Tx, project int64) error {
	findings, err := selectFindings(ctx, tx, "SELECT id "+openFindings+" ORDER BY NOT "+isGap+", "+gapsFirst, project)
	if len(findings) > 0 {
		d.heading(2, "Findings ("+heuristic+")")
	}
	for _, f := range findings {
		line := fmt.Sprintf("%d %s %s", f.ID, f.Kind, f.Summary)
		if f.Judgement != nil {
			line += " " + f.Judgement.String()
		}
		d.bullet("%s", line)
	}
	return err
}

func (d *document) work(ctx context.Context, tx *sql.Tx, project int64) error {
	ids, err := column[int64](ctx, tx, "SELECT id FROM work_items WHERE project_id = ? ORDER BY id", project)
	for _, id := range ids {
		w, err := findWork(ctx, tx, id)
		if err != nil {
			return err
		}
		log, err := workLog(ctx, tx, w)
		if err != nil {
			return err
		}
		d.heading(2, fmt.Sprintf("Work item %d: %s", w.ID, w.Title))
		d.fact("Status", &w.Status)
		d.fact("Holder", w.Holder)
		if w.Priority != 0 {
			d.bullet("Priority: %d", w.Priority)
		}
		for _, other := range w.WaitsFor {
			d.bullet("Waits for: %d", other)
		}
		d.fact("Issue", w.IssueURL)
		d.fact("Author", w.Author)
		d.fact("Created", &w.CreatedAt)
		d.fact("Updated", &w.UpdatedAt)
		d.verbatim("Plan", w.Plan)
		d.verbatim("Notes", w.Notes)
		d.verbatim("History", log)
	}
	return err
}

func (d *document) notes(ctx context.Context, tx *sql.Tx, scope int64) error {
	notes, err := selectNotes(ctx, tx, "scope = ? ORDER BY key, revision DESC", scope)
	for i, n := range notes {
		if i == 0 || notes[i-1].Key != n.Key {
			d.heading(2, fmt.Sprintf("Note %s: %s", n.Key, n.Title))
		} else {
			d.heading(3, "Earlier: "+n.Title)
		}
		d.bullet("Revision: %d", n.Revision)
		d.fact("Author", n.Author)
		d.fact("Written", &n.CreatedAt)
		d.verbatim("Text", n.Body)
	}
	return err
}

func (d *document) blueprint(ctx context.Context, tx *sql.Tx, project int64) error {
	sources, err := loadSources(ctx, tx, withContent, "project_id = ?", project)
	for _, s := range sources {
		d.heading(2, "Blueprint of "+s.Path)
		for index, layer := range s.items() {
			if index != gaps.WholeFile {
				it := s.Items[index]
				d.bullet("%s %s, line %d: %s", layer, it.Kind, it.Line, it.Name)
			}
		}
	}
	return err
}
