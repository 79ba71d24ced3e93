package grove

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agent-intercom/internal/lazy"
	"agent-intercom/internal/sqlite"
)

// statuses may follow each other in any order.
var statuses = []string{"ready", inProgress, "review", "done", "blocked"}

const inProgress = "in_progress"

// WorkItem is a unit of work. Lists leave out its History.
type WorkItem struct {
	ID        int64   `json:"id"`
	Project   string  `json:"project"`
	ProjectID int64   `json:"project_id"`
	Title     string  `json:"title"`
	IssueURL  *string `json:"issue_url"`
	Status    string  `json:"status"`
	Plan      string  `json:"plan"`
	Notes     string  `json:"notes"`
	Author    *string `json:"author"`
	CreatedAt string  `json:"created_at"`
	UpdatedAt string  `json:"updated_at"`
	Revision  int     `json:"revision"`
	Priority  int     `json:"priority"` // the highest is taken first
	// Holder is who has the item in progress. Once the holder has gone, anyone may take it.
	Holder     *string `json:"holder,omitempty"`
	HolderGone bool    `json:"holder_gone,omitempty"`
	holder     *Caller
	// WaitsFor are the items that must be done first, and WaitingFor those of them that are not yet.
	WaitsFor   []int64 `json:"waits_for,omitempty"`
	WaitingFor []int64 `json:"waiting_for,omitempty"`
	// Refs are the findings that the title, plan or notes name, as "finding:ID" or "finding:KEY".
	Refs    []string `json:"refs"`
	History []Event  `json:"history,omitempty"`
	// More is for a caller that shows only part of the history, to say so.
	More string `json:"more,omitempty"`
}

const waitingFor = `(SELECT json_group_array(waits_for) FROM work_waits JOIN work_items other ON other.id = waits_for
	WHERE work_item_id = work_items.id AND other.status != 'done')`

const workColumns = `id, (SELECT name FROM projects WHERE id = project_id), project_id, title, issue_url, status, plan, notes,
	author, created_at, updated_at, refs, revision, priority, holder,
	(SELECT json_group_array(waits_for) FROM work_waits WHERE work_item_id = work_items.id), ` + waitingFor

func (w *WorkItem) fields() []any {
	return []any{&w.ID, &w.Project, &w.ProjectID, &w.Title, &w.IssueURL, &w.Status, &w.Plan, &w.Notes,
		&w.Author, &w.CreatedAt, &w.UpdatedAt, asJSON{&w.Refs}, &w.Revision, &w.Priority, holderOf{w}, asJSON{&w.WaitsFor}, asJSON{&w.WaitingFor}}
}

// holderOf scans the holder of a work item, and looks whether it is still there.
type holderOf struct{ *WorkItem }

func (w holderOf) Scan(source any) error {
	err := asJSON{&w.holder}.Scan(source)
	if w.holder != nil {
		w.Holder, w.HolderGone = &w.holder.Name, w.holder.isGone()
	}
	return err
}

// refPattern also takes "finding: 7" and "finding #7", since a claim that is passed over lets two agents do one job.
var refPattern = lazy.Regexp(`\bfinding(?:: ?#?| #)([0-9a-f]{12}(?:#\d+)?|\d+)\b`)

func refsIn(texts ...string) []string {
	refs := []string{}
	for _, match := range refPattern().FindAllStringSubmatch(strings.ToLower(strings.Join(texts, "\n")), -1) {
		refs = append(refs, "finding:"+match[1])
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

// Event is the creation of a work item, which has no OldStatus, or one update.
type Event struct {
	CreatedAt string  `json:"created_at"`
	Author    *string `json:"author"`
	OldStatus *string `json:"old_status"`
	NewStatus *string `json:"new_status"`
	// Changed names what was replaced, other than the status.
	Changed []string `json:"changed,omitempty"`
	Note    string   `json:"note"`
}

// String gives the event as a line of a log.
func (e Event) String() string {
	words := []string{e.CreatedAt}
	if e.Author != nil {
		words = append(words, *e.Author)
	}
	if e.NewStatus != nil && (e.OldStatus == nil || *e.OldStatus != *e.NewStatus) {
		words = append(words, "-> "+*e.NewStatus)
	}
	if len(e.Changed) > 0 {
		words = append(words, "(changed "+strings.Join(e.Changed, ", ")+")")
	}
	return strings.TrimSuffix(strings.Join(words, " ")+": "+e.Note, ": ")
}

func findWork(ctx context.Context, tx *sql.Tx, id int64) (WorkItem, error) {
	items, err := sqlite.All(ctx, tx, (*WorkItem).fields, "SELECT "+workColumns+" FROM work_items WHERE id = ?", id)
	if err != nil {
		return WorkItem{}, err
	}
	if len(items) == 0 {
		return WorkItem{}, fail(NotFound, "there is no work item %d; list the project's work", id)
	}
	items[0].History, err = sqlite.All(ctx, tx, func(e *Event) []any {
		return []any{&e.CreatedAt, &e.Author, &e.OldStatus, &e.NewStatus, asJSON{&e.Changed}, &e.Note}
	}, "SELECT created_at, author, old_status, new_status, changed, note FROM work_events WHERE work_item_id = ? ORDER BY id", id)
	return items[0], err
}

func addEvent(ctx context.Context, tx *sql.Tx, id int64, e Event, replaced ...string) (WorkItem, error) {
	err := exec(ctx, tx, `INSERT INTO work_events (work_item_id, created_at, author, old_status, new_status, changed, note, replaced)
		VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?, ?)`, id, e.CreatedAt, e.Author, e.OldStatus, e.NewStatus, asJSON{e.Changed}, e.Note, asJSON{replaced})
	if err != nil {
		return WorkItem{}, err
	}
	return findWork(ctx, tx, id)
}

// NewWork is a work item to be created. IssueURL is kept as text and never fetched.
type NewWork struct {
	Project, Title, Plan, IssueURL, Author string
	Priority                               int
	WaitsFor                               []int64
}

// CreateWork adds a work item that is ready.
func (s *Store) CreateWork(ctx context.Context, w NewWork) (WorkItem, error) {
	if strings.ContainsFunc(w.IssueURL, unicode.IsSpace) {
		return WorkItem{}, fail(Invalid, "issue_url must not contain white space")
	}
	err := errors.Join(checkTitle(w.Title), checkText("plan", w.Plan), checkLength("issue_url", w.IssueURL, maxURL), checkLength("author", w.Author, maxAuthor))
	if err != nil {
		return WorkItem{}, err
	}
	return write(ctx, s, inProject(ctx, w.Project, func(tx *sql.Tx, p Project) (WorkItem, error) {
		event := Event{CreatedAt: now(), Author: &w.Author, NewStatus: new("ready")}
		id, err := one[int64](ctx, tx, `INSERT INTO work_items (project_id, title, issue_url, status, plan, notes, refs, author, created_at, updated_at, priority)
			VALUES (?1, ?2, nullif(?3, ''), ?4, ?5, '', ?6, nullif(?7, ''), ?8, ?8, ?9) RETURNING id`,
			p.ID, strings.TrimSpace(w.Title), w.IssueURL, event.NewStatus, w.Plan, asJSON{refsIn(w.Title, w.Plan)}, w.Author, event.CreatedAt, w.Priority)
		if err != nil {
			return WorkItem{}, err
		}
		if err := setWaits(ctx, tx, id, w.WaitsFor); err != nil {
			return WorkItem{}, err
		}
		if err := checkClaims(ctx, tx, p.ID, id, nil); err != nil {
			return WorkItem{}, err
		}
		return addEvent(ctx, tx, id, event)
	}))
}

// Work returns a work item with its history.
func (s *Store) Work(ctx context.Context, id int64) (WorkItem, error) {
	return read(ctx, s, func(tx *sql.Tx) (WorkItem, error) { return findWork(ctx, tx, id) })
}

// WorkPage is a page of a project's work items.
type WorkPage struct {
	Page[WorkItem]
	Project string `json:"project"`
}

// WorkItems lists a project's work items by id: all of them, or those in one status.
func (s *Store) WorkItems(ctx context.Context, project, status string, paging Paging) (WorkPage, error) {
	if err := checkFilter("status", status, statuses); err != nil {
		return WorkPage{}, err
	}
	return read(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (WorkPage, error) {
		page, err := selectPage(ctx, tx, paging, (*WorkItem).fields, workColumns, "FROM work_items WHERE project_id = ? AND ? IN ('', status)", "id", p.ID, status)
		return WorkPage{page, p.Name}, err
	}))
}

// RemoveWork removes a work item and its history. Its id is never used again.
func (s *Store) RemoveWork(ctx context.Context, id int64) (Removal, error) {
	return write(ctx, s, func(tx *sql.Tx) (Removal, error) {
		if _, err := findWork(ctx, tx, id); err != nil {
			return Removal{}, err
		}
		return Removal{Removed: strconv.FormatInt(id, 10), WorkItems: 1}, exec(ctx, tx, "DELETE FROM work_items WHERE id = ?", id)
	})
}

// WorkLog gives a work item's history as text, with each title, plan and notes that an update replaced.
func (s *Store) WorkLog(ctx context.Context, id int64) (string, error) {
	return read(ctx, s, func(tx *sql.Tx) (string, error) {
		w, err := findWork(ctx, tx, id)
		if err != nil {
			return "", err
		}
		return workLog(ctx, tx, w)
	})
}

func workLog(ctx context.Context, tx *sql.Tx, w WorkItem) (string, error) {
	replaced, err := sqlite.All(ctx, tx, func(texts *[]string) []any { return []any{asJSON{texts}} },
		"SELECT replaced FROM work_events WHERE work_item_id = ? ORDER BY id", w.ID)
	var log strings.Builder
	for i, texts := range replaced {
		lines := []string{w.History[i].String()}
		for j, text := range texts {
			if text != "" {
				lines = append(lines, "former "+w.History[i].Changed[j]+": "+text)
			}
		}
		log.WriteString(strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n  ") + "\n")
	}
	return log.String(), err
}
