package grove

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"

	"agent-intercom/internal/sqlite"
)

// Workspace stands in place of a project for notes that belong to none.
const Workspace = "-"

// NoteHead is one revision of a note, without its text.
type NoteHead struct {
	ID        int64   `json:"id"`
	Project   *string `json:"project"`
	ProjectID *int64  `json:"project_id"`
	Key       string  `json:"key"`
	Title     string  `json:"title"`
	Revision  int     `json:"revision"`
	Author    *string `json:"author"`
	CreatedAt string  `json:"created_at"`
}

const noteHeadColumns = "k.id, (SELECT name FROM projects WHERE id = k.project_id), k.project_id, k.key, k.title, k.revision, k.author, k.created_at"

func (n *NoteHead) fields() []any {
	return []any{&n.ID, &n.Project, &n.ProjectID, &n.Key, &n.Title, &n.Revision, &n.Author, &n.CreatedAt}
}

// Note is one revision of a note.
type Note struct {
	NoteHead
	LatestRevision int `json:"latest_revision,omitzero"`
	// OtherScopes names the other projects, or the Workspace, that have a note with this key.
	OtherScopes []string `json:"other_scopes,omitempty"`
	Body        string   `json:"body"`
}

func selectNotes(ctx context.Context, tx *sql.Tx, where string, args ...any) ([]Note, error) {
	return sqlite.All(ctx, tx, func(n *Note) []any { return append(n.fields(), &n.Body) },
		"SELECT "+noteHeadColumns+", k.body FROM knowledge k WHERE "+where, args...)
}

// Draft is a revision to be written. Without a project it belongs to the workspace.
type Draft struct {
	Project, Key, Title, Body, Author string
	// IfRevision, unless nil, is the revision that the author has read, or 0 for a note that should not exist yet.
	IfRevision *int
}

// WriteNote adds a revision. Earlier ones are kept.
func (s *Store) WriteNote(ctx context.Context, draft Draft) (Note, error) {
	if !isSlug(draft.Key, maxKey) {
		return Note{}, fail(Invalid, "%.140q is no key: use 1 to %d lower-case letters, digits, '.', '_' or '-', and start with a letter or digit", draft.Key, maxKey)
	}
	err := errors.Join(checkTitle(draft.Title), checkFilled("body", draft.Body), checkText("body", draft.Body), checkLength("author", draft.Author, maxAuthor))
	if err != nil {
		return Note{}, err
	}
	return write(ctx, s, func(tx *sql.Tx) (Note, error) { return addRevision(ctx, tx, draft) })
}

func addRevision(ctx context.Context, tx *sql.Tx, draft Draft) (Note, error) {
	scope, err := findScope(ctx, tx, draft.Project)
	if err != nil {
		return Note{}, err
	}
	latest, err := one[int](ctx, tx, "SELECT ifnull(max(revision), 0) FROM knowledge WHERE key = ? AND scope = ?", draft.Key, scope)
	if err != nil {
		return Note{}, err
	}
	if draft.IfRevision != nil && *draft.IfRevision != latest {
		return Note{}, fail(Conflict, "note %q is at revision %d, not %d; read it again", draft.Key, latest, *draft.IfRevision)
	}
	err = exec(ctx, tx, "DELETE FROM knowledge_search WHERE rowid IN (SELECT id FROM knowledge WHERE key = ? AND scope = ? ORDER BY revision DESC LIMIT 1)", draft.Key, scope)
	if err != nil {
		return Note{}, err
	}
	id, err := one[int64](ctx, tx, `INSERT INTO knowledge (project_id, key, title, body, author, created_at, revision)
		VALUES (nullif(?, 0), ?, ?, ?, nullif(?, ''), ?, ?) RETURNING id`,
		scope, draft.Key, strings.TrimSpace(draft.Title), draft.Body, draft.Author, now(), latest+1)
	if err != nil {
		return Note{}, err
	}
	return indexNote(ctx, tx, id)
}

// findScope returns the id of a project, and 0 for the workspace.
func findScope(ctx context.Context, tx *sql.Tx, project string) (int64, error) {
	if project == "" || project == Workspace {
		return 0, nil
	}
	p, err := findProject(ctx, tx, project)
	return p.ID, err
}

// noteScope is a project, or the workspace, that has a note with some key.
type noteScope struct {
	scope  int64
	name   string
	latest int
	others []string
}

// findNoteScope finds the note that key means. Without a project, the workspace's wins, or else the only one.
func findNoteScope(ctx context.Context, tx *sql.Tx, project, key string) (noteScope, error) {
	scope, err := findScope(ctx, tx, project)
	if err != nil {
		return noteScope{}, err
	}
	scopes, err := sqlite.All(ctx, tx, func(h *noteScope) []any { return []any{&h.scope, &h.name, &h.latest} },
		"SELECT scope, ifnull((SELECT name FROM projects WHERE id = scope), ?), max(revision) FROM knowledge WHERE key = ? GROUP BY scope", Workspace, key)
	if err != nil {
		return noteScope{}, err
	}
	var found noteScope
	var names []string
	for _, h := range scopes {
		if h.scope == scope || project == "" && len(scopes) == 1 {
			found = h
		} else {
			names = append(names, h.name)
		}
	}
	switch others := strings.Join(names, ", "); {
	case found.name != "":
		found.others = names
		return found, nil
	case len(scopes) == 0:
		return noteScope{}, fail(NotFound, "there is no note %.140q; search for it", key)
	case project == "":
		return noteScope{}, fail(Invalid, "several projects have a note %q; name one of: %.1000s", key, others)
	default:
		return noteScope{}, fail(NotFound, "there is no note %q in %s; name one of these projects instead: %.1000s", key, project, others)
	}
}

// Note returns a revision of a note, or the latest if revision is nil.
func (s *Store) Note(ctx context.Context, project, key string, revision *int) (Note, error) {
	return read(ctx, s, func(tx *sql.Tx) (Note, error) {
		h, err := findNoteScope(ctx, tx, project, key)
		if err != nil {
			return Note{}, err
		}
		wanted := *cmp.Or(revision, &h.latest)
		notes, err := selectNotes(ctx, tx, "key = ? AND scope = ? AND revision = ?", key, h.scope, wanted)
		if err != nil {
			return Note{}, err
		}
		if len(notes) == 0 {
			return Note{}, fail(NotFound, "note %q has no revision %d; its latest is %d", key, wanted, h.latest)
		}
		notes[0].LatestRevision, notes[0].OtherScopes = h.latest, h.others
		return notes[0], nil
	})
}

// RemoveNote removes every revision of a note and, if it is a map, what it seeded.
// The project must be named, or be the Workspace, so that repeating the call cannot reach another's note.
func (s *Store) RemoveNote(ctx context.Context, project, key string) (Removal, error) {
	return write(ctx, s, func(tx *sql.Tx) (Removal, error) {
		h, err := findNoteScope(ctx, tx, cmp.Or(project, Workspace), key)
		if err != nil {
			return Removal{}, err
		}
		if err := exec(ctx, tx, "DELETE FROM knowledge WHERE key = ? AND scope = ?", key, h.scope); err != nil {
			return Removal{}, err
		}
		return Removal{Removed: key, Notes: 1}, removeMap(ctx, tx, h.scope, key)
	})
}
