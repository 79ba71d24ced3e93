package grove

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"

	"agent-intercom/internal/sqlite"
)

// adopt turns a database of the original Grove into ours, within tx, after making a copy of it.
// Projects, notes, maps and work items stay, under their ids. A scan brings back the rest.
func (s *Store) adopt(ctx context.Context, tx *sql.Tx, version int) (err error) {
	backup, err := s.backUp(ctx, version)
	defer func() {
		if err != nil { // The database stays as it was, and each new attempt would leave another copy.
			os.Remove(backup)
			err = fmt.Errorf("convert version %d of the original Grove's format: %w", version, err)
		}
	}()
	if err != nil {
		return err
	}
	if err := setAside(ctx, tx); err != nil {
		return err
	}
	if err := exec(ctx, tx, schema+copyOriginal(version)); err != nil {
		return err
	}
	for _, step := range []sqlite.Step{indexOriginalNotes, readOriginalRefs, seedOriginalMaps} {
		if err := step(ctx, tx); err != nil {
			return err
		}
	}
	return exec(ctx, tx, `DROP TABLE IF EXISTS old_work_events; DROP TABLE old_work_items; DROP TABLE old_knowledge;
		DROP TABLE old_findings; DROP TABLE old_blueprint_items; DROP TABLE old_projects`)
}

// backUp copies through SQLite, which includes what is still in the write-ahead log. The caller's
// transaction keeps writers out, but VACUUM cannot run inside one, so it needs a connection of its own.
func (s *Store) backUp(ctx context.Context, version int) (path string, err error) {
	file, err := os.CreateTemp(s.home, fmt.Sprintf("grove.db.v%d-*.bak", version))
	if err != nil {
		return "", err
	}
	if err := file.Close(); err != nil {
		return file.Name(), err
	}
	db, err := sqlite.Open(ctx, s.path(), make([]sqlite.Step, version))
	if err != nil {
		return file.Name(), err
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", file.Name())
	return file.Name(), errors.Join(err, db.Close())
}

// setAside frees every name that our schema needs.
func setAside(ctx context.Context, tx *sql.Tx) error {
	statements, err := column[string](ctx, tx, `
		SELECT format('DROP %s "%w"', type, name) FROM sqlite_schema WHERE type IN ('trigger', 'index') AND sql NOT NULL
		UNION ALL SELECT 'DROP TABLE IF EXISTS knowledge_fts'
		UNION ALL SELECT format('ALTER TABLE %s RENAME TO old_%s', name, name) FROM sqlite_schema
			WHERE name IN ('projects', 'blueprint_items', 'findings', 'knowledge', 'work_items', 'work_events')`)
	if err != nil {
		return err
	}
	return exec(ctx, tx, strings.Join(statements, ";"))
}

func copyOriginal(version int) string {
	since := func(first int, text, otherwise string) string {
		if version < first {
			return otherwise
		}
		return text
	}
	author := since(2, "nullif(author, '')", "NULL")
	exclude := since(3, "iif(json_valid(exclude) AND exclude LIKE '[%', exclude, '[]')", "'[]'")
	return `
		INSERT INTO projects (id, name, root_path, created_at, exclude)
			SELECT id, name, root_path, created_at, ` + exclude + ` FROM old_projects;
		INSERT INTO knowledge (id, project_id, key, revision, title, body, created_at, author)
			SELECT id, project_id, key, revision, title, body, created_at, ` + author + ` FROM old_knowledge;
		INSERT INTO work_items (id, project_id, title, issue_url, status, plan, notes, created_at, updated_at, author)
			SELECT id, project_id, title, issue_url, status, ifnull(plan, ''), ifnull(notes, ''), created_at, updated_at, ` + author + ` FROM old_work_items;
		` + since(4, `INSERT INTO work_events (id, work_item_id, created_at, author, old_status, new_status, note)
			SELECT id, work_item_id, created_at, nullif(author, ''), old_status, new_status, ifnull(note, '') FROM old_work_events`, "")
}

func indexOriginalNotes(ctx context.Context, tx *sql.Tx) error {
	latest, err := column[int64](ctx, tx, "SELECT id FROM (SELECT id, max(revision) FROM knowledge GROUP BY key, scope) ORDER BY id")
	if err != nil {
		return err
	}
	for _, id := range latest {
		if _, err := indexNote(ctx, tx, id); err != nil {
			return err
		}
	}
	return nil
}

func readOriginalRefs(ctx context.Context, tx *sql.Tx) error {
	items, err := sqlite.All(ctx, tx, (*WorkItem).fields, "SELECT "+workColumns+" FROM work_items")
	if err != nil {
		return err
	}
	for _, w := range items {
		if err := exec(ctx, tx, "UPDATE work_items SET refs = ? WHERE id = ?", asJSON{refsIn(w.Title, w.Plan, w.Notes)}, w.ID); err != nil {
			return err
		}
	}
	return nil
}

// seedOriginalMaps seeds each map again from the note that holds its text.
func seedOriginalMaps(ctx context.Context, tx *sql.Tx) error {
	type storedMap struct {
		project         int64
		key, path, text string
	}
	maps, err := sqlite.All(ctx, tx, func(m *storedMap) []any { return []any{&m.project, &m.key, &m.path, &m.text} }, `
		WITH seeded (project_id, key, path) AS (
			SELECT project_id, extra ->> 'knowledge_key', source_path FROM old_blueprint_items WHERE origin = 'map'
			UNION SELECT project_id, evidence ->> 'knowledge_key', evidence ->> 'source_path' FROM old_findings WHERE origin = 'map')
		SELECT project_id, key, path, body FROM (
			SELECT project_id, key, path, body, max(revision) FROM seeded JOIN knowledge USING (project_id, key) WHERE path NOT NULL GROUP BY 1, 2)`)
	if err != nil {
		return err
	}
	for _, m := range maps {
		if _, err := seedMap(ctx, tx, m.project, m.key, m.path, m.text); err != nil {
			return err
		}
	}
	return nil
}
