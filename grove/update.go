package grove

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// WorkChange replaces the fields that are not nil. Note is added to the history.
type WorkChange struct {
	ID                         int64
	Status, Title, Plan, Notes *string
	Priority                   *int
	WaitsFor                   []int64
	Note                       string
	By                         Caller
	IfRevision                 *int // the revision that the author has read
	Force                      bool // changes an item that another holds, and starts one that still waits
}

// UpdateWork changes a work item and records that in its history. Whoever puts it in progress holds it.
func (s *Store) UpdateWork(ctx context.Context, c WorkChange) (WorkItem, error) {
	if cmp.Or(c.Status, c.Title, c.Plan, c.Notes) == nil && c.Priority == nil && c.WaitsFor == nil && strings.TrimSpace(c.Note) == "" {
		return WorkItem{}, fail(Invalid, "nothing to update; give at least one of status, title, plan, notes, note, priority and waits_for")
	}
	return write(ctx, s, func(tx *sql.Tx) (WorkItem, error) { return updateWork(ctx, tx, c) })
}

func updateWork(ctx context.Context, tx *sql.Tx, c WorkChange) (WorkItem, error) {
	old, err := findWork(ctx, tx, c.ID)
	if err != nil {
		return old, err
	}
	w := old.changedBy(c)
	err = errors.Join(checkChoice("status", w.Status, statuses), checkTitle(w.Title), checkText("plan", w.Plan), checkText("notes", w.Notes),
		checkText("note", c.Note), checkLength("author", c.By.Name, maxAuthor), old.checkChange(c))
	if err != nil {
		return old, err
	}
	claimed, err := claimedFindings(ctx, tx, w.ProjectID, w.ID)
	if err != nil {
		return old, err
	}
	err = exec(ctx, tx, `UPDATE work_items SET status = ?, title = ?, plan = ?, notes = ?, refs = ?, updated_at = ?, priority = ?,
		holder = nullif(?, 'null'), revision = revision + 1 WHERE id = ?`,
		w.Status, strings.TrimSpace(w.Title), w.Plan, w.Notes, asJSON{refsIn(w.Title, w.Plan, w.Notes)}, w.UpdatedAt, w.Priority, asJSON{w.holder}, w.ID)
	if err != nil {
		return old, err
	}
	if err := setWaits(ctx, tx, w.ID, w.WaitsFor); err != nil {
		return old, err
	}
	if err := checkClaims(ctx, tx, w.ProjectID, w.ID, claimed); err != nil {
		return old, err
	}
	changed, former := differences(old, w)
	event := Event{CreatedAt: w.UpdatedAt, Author: &c.By.Name, OldStatus: &old.Status, NewStatus: &w.Status, Changed: changed, Note: c.Note}
	return addEvent(ctx, tx, w.ID, event, former...)
}

// changedBy returns a copy of the item with the change made.
func (w *WorkItem) changedBy(c WorkChange) WorkItem {
	item := *w
	item.Status, item.Priority, item.UpdatedAt = *cmp.Or(c.Status, &w.Status), *cmp.Or(c.Priority, &w.Priority), now()
	item.Title, item.Plan, item.Notes = *cmp.Or(c.Title, &w.Title), *cmp.Or(c.Plan, &w.Plan), *cmp.Or(c.Notes, &w.Notes)
	if c.WaitsFor != nil {
		item.WaitsFor = slices.Compact(slices.Sorted(slices.Values(c.WaitsFor)))
	}
	if c.takes() {
		item.holder = &c.By
	} else if c.Status != nil {
		item.holder = nil
	}
	return item
}

// differences names what an update replaced, and gives what each was.
func differences(old, current WorkItem) (names, former []string) {
	note := func(name, before, after string) {
		if before != after {
			names, former = append(names, name), append(former, before)
		}
	}
	note("title", old.Title, current.Title)
	note("plan", old.Plan, current.Plan)
	note("notes", old.Notes, current.Notes)
	note("priority", fmt.Sprint(old.Priority), fmt.Sprint(current.Priority))
	note("waits_for", fmt.Sprint(old.WaitsFor), fmt.Sprint(current.WaitsFor))
	if old.holder != nil && current.holder != nil {
		note("holder", old.holder.Name, current.holder.Name)
	}
	return names, former
}
