package grove

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"agent-intercom/internal/sqlite"
)

// convertOriginal turns a database of the original Grove into ours, within tx, and leaves a copy of it.
// Projects, notes, maps and work items stay, under their ids. A scan brings back the rest.
func (s *Store) convertOriginal(ctx context.Context, tx *sql.Tx, version int) error {
	// The copy gets its name last, so that a conversion that fails or is killed leaves nothing to mistake for one.
	unfinished := filepath.Join(s.home, "converting")
	defer os.RemoveAll(unfinished)
	backup := filepath.Join(unfinished, "copy")
	if err := s.backUp(ctx, version, backup); err != nil {
		return err
	}
	for _, step := range []sqlite.Step{
		renameOldTables, sqlite.SQL(schema + copyOriginal(version)), readOriginalExcludes, indexOriginalNotes, readOriginalRefs,
		inheritFindings(version), sqlite.SQL(mergeUnseen), seedOriginalMaps, sqlite.SQL(dropOriginal),
	} {
		if err := step(ctx, tx); err != nil {
			return err
		}
	}
	return os.Rename(backup, fmt.Sprintf("%s.v%d-%s.bak", s.path(), version, time.Now().UTC().Format("20060102T150405Z")))
}

const dropOriginal = `DROP TABLE IF EXISTS old_work_events; DROP TABLE old_work_items; DROP TABLE old_knowledge;
	DROP TABLE old_findings; DROP TABLE old_blueprint_items; DROP TABLE old_projects`

// backUp copies through SQLite, which includes what is still in the write-ahead log. The caller's
// transaction keeps writers out, but VACUUM cannot run inside one, so it needs a connection of its own.
func (s *Store) backUp(ctx context.Context, version int, path string) error {
	if err := os.RemoveAll(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// SQLite would make the file readable by all.
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	db, err := sqlite.Open(ctx, s.path(), sqlite.Schema{Version: version})
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", path)
	return errors.Join(err, db.Close())
}

// renameOldTables frees every name that our schema needs.
func renameOldTables(ctx context.Context, tx *sql.Tx) error {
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
	exclude := since(3, "ifnull(exclude, '[]')", "'[]'")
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

// readOriginalExcludes makes a list of any patterns that were stored one to a line, or between commas.
func readOriginalExcludes(ctx context.Context, tx *sql.Tx) error {
	stored, err := column[string](ctx, tx, "SELECT DISTINCT exclude FROM projects")
	for _, text := range stored {
		var patterns []string
		if json.Unmarshal([]byte(text), &patterns) != nil {
			patterns = regexp.MustCompile(`\s*[,\n]\s*`).Split(strings.TrimSpace(text), -1)
		}
		patterns = slices.DeleteFunc(append([]string{}, patterns...), func(pattern string) bool { return pattern == "" })
		err = errors.Join(err, exec(ctx, tx, "UPDATE projects SET exclude = ? WHERE exclude = ?", asJSON{patterns}, text))
	}
	return err
}

// inheritFindings keeps the id and key of each finding for when a scan finds the same again, since work items name them.
// No other finding gets one of those ids.
func inheritFindings(version int) sqlite.Step {
	type oldFinding struct {
		id                    int64
		key, kind, path, text string
	}
	key := "''"
	if version >= 5 {
		key = "ifnull(f.key, '')"
	}
	return func(ctx context.Context, tx *sql.Tx) error {
		found, err := sqlite.All(ctx, tx, func(f *oldFinding) []any { return []any{&f.id, &f.key, &f.kind, &f.path, &f.text} }, `
			SELECT f.id, `+key+`, kind, coalesce(evidence ->> 'source_path', evidence ->> '$.paths[0]', ''),
				iif(kind = 'actual_undocumented', '', coalesce(evidence ->> 'text', nullif(body, ''), title, ''))
			FROM old_findings f LEFT JOIN old_blueprint_items i ON i.id = evidence ->> '$.item_ids[0]'`)
		for _, f := range found {
			err = errors.Join(err, exec(ctx, tx, `INSERT INTO findings (id, project_id, key, former_key, state, rank, kind, verdict, subject, evidence, map_key, created_at)
				SELECT id, project_id, ?, ?, 'resolved', 0, kind, ?, '', '{}', '', created_at FROM old_findings WHERE id = ?`,
				inheritedKey(f.key, f.kind, f.path, f.text), f.key, firstVerdict(f.kind), f.id))
		}
		return err
	}
}

// inheritedKey says what a finding is about, in a way on which both programs agree: they clean up Markdown
// differently and hash differently, but number the repeats of a key alike.
func inheritedKey(key, kind, path, text string) string {
	_, repeat, _ := strings.Cut(key, "#")
	letters := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.Join([]string{kind, path, strings.Join(letters, ""), repeat}, " ")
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
