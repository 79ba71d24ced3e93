package grove

import (
	"context"
	"database/sql"
	"slices"

	"agent-intercom/internal/sqlite"
)

// withClaims starts a query with the table claims, which pairs each unfinished work item of project ?1 with the findings that it names.
const withClaims = `WITH
	refs (item, ref) AS MATERIALIZED (SELECT w.id, substr(value, length('finding:') + 1) FROM work_items w, json_each(w.refs) WHERE project_id = ?1 AND status != 'done'),
	claims (item, finding) AS MATERIALIZED (
		SELECT item, ifnull(same_as, id) FROM refs JOIN findings ON id = ref WHERE project_id = ?1
		UNION SELECT item, ifnull(same_as, id) FROM findings CROSS JOIN refs ON key = ref WHERE project_id = ?1 AND EXISTS (SELECT 1 FROM refs WHERE length(ref) >= 12)
		UNION SELECT item, ifnull(same_as, id) FROM findings CROSS JOIN refs ON former_key = ref WHERE project_id = ?1 AND EXISTS (SELECT 1 FROM refs WHERE length(ref) >= 12))
`

func claimedFindings(ctx context.Context, tx *sql.Tx, project, item int64) ([]int64, error) {
	return column[int64](ctx, tx, withClaims+"SELECT finding FROM claims WHERE item = ?2", project, item)
}

// checkClaims fails if a work item has come to name a finding that another unfinished item names.
// It leaves alone those that the item named before, since older stores may have two items for one finding.
func checkClaims(ctx context.Context, tx *sql.Tx, project, item int64, before []int64) error {
	type claim struct{ item, finding int64 }
	shared, err := sqlite.All(ctx, tx, func(c *claim) []any { return []any{&c.item, &c.finding} },
		withClaims+"SELECT item, finding FROM claims WHERE item != ?2 AND finding IN (SELECT finding FROM claims WHERE item = ?2)", project, item)
	for _, other := range shared {
		if !slices.Contains(before, other.finding) {
			return fail(Conflict, "finding %d already has the unfinished work item %d; use that one", other.finding, other.item)
		}
	}
	return err
}

// setWaits replaces the items that an item waits for.
func setWaits(ctx context.Context, tx *sql.Tx, item int64, others []int64) error {
	if len(others) > MaxLimit {
		return fail(Invalid, "a work item can wait for at most %d others", MaxLimit)
	}
	if err := exec(ctx, tx, "DELETE FROM work_waits WHERE work_item_id = ?", item); err != nil {
		return err
	}
	for _, other := range others {
		if _, err := findWork(ctx, tx, other); err != nil {
			return err
		}
		isCircle, err := one[bool](ctx, tx, `WITH RECURSIVE awaited (id) AS (
			SELECT ? UNION SELECT waits_for FROM work_waits JOIN awaited ON work_item_id = id) SELECT 1 FROM awaited WHERE id = ?`, other, item)
		if err != nil {
			return err
		}
		if isCircle {
			return fail(Invalid, "work item %d cannot wait for %d, because it would then wait for itself", item, other)
		}
		if err := exec(ctx, tx, "INSERT OR IGNORE INTO work_waits VALUES (?, ?)", item, other); err != nil {
			return err
		}
	}
	return nil
}

// checkChange fails if a change would overwrite what its author has not seen, or take what is another's or cannot start yet.
func (w *WorkItem) checkChange(c WorkChange) error {
	if c.IfRevision != nil && *c.IfRevision != w.Revision {
		return fail(Conflict, "work item %d is at revision %d, not %d; read it again", w.ID, w.Revision, *c.IfRevision)
	}
	if c.Force {
		return nil
	}
	replaces := c.Status != nil || c.Title != nil || c.Plan != nil || c.Notes != nil
	if replaces && w.holder != nil && !w.holder.is(c.By) && !w.HolderGone {
		return failWith(ForceUpdate, Conflict, "work item %d is held by %s; ask the holder, or add a note", w.ID, w.holder.Name)
	}
	if c.takes() && w.Status != inProgress && len(w.WaitingFor) > 0 {
		return failWith(ForceUpdate, Conflict, "work item %d waits for %v to be done", w.ID, w.WaitingFor)
	}
	return nil
}

func (c WorkChange) takes() bool { return c.Status != nil && *c.Status == inProgress }

// nextWork returns the item of the highest priority, and of those the oldest, that is ready or whose holder has gone,
// and that waits for nothing. It is nil if there is none.
func nextWork(ctx context.Context, tx *sql.Tx, project int64) (*WorkItem, error) {
	type candidate struct {
		id     int64
		holder *Caller
	}
	candidates, err := sqlite.All(ctx, tx, func(c *candidate) []any { return []any{&c.id, asJSON{&c.holder}} },
		"SELECT id, holder FROM work_items WHERE project_id = ? AND (status = 'ready' OR holder NOT NULL) AND "+waitingFor+" = '[]' ORDER BY priority DESC, id", project)
	for _, c := range candidates {
		if c.holder == nil || c.holder.isGone() {
			item, err := findWork(ctx, tx, c.id)
			return &item, err
		}
	}
	return nil, err
}

// TakeNextWork puts the next ready work item in progress, with the caller as its holder.
func (s *Store) TakeNextWork(ctx context.Context, project string, by Caller, note string) (WorkItem, error) {
	return write(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (WorkItem, error) {
		item, err := nextWork(ctx, tx, p.ID)
		if err != nil {
			return WorkItem{}, err
		}
		if item == nil {
			return WorkItem{}, fail(NotFound, "no work item of %q is ready; the others are held, finished, blocked or waiting", p.Name)
		}
		return updateWork(ctx, tx, WorkChange{ID: item.ID, Status: new(inProgress), Note: note, By: by})
	}))
}
