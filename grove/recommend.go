package grove

import (
	"context"
	"database/sql"
	"fmt"

	"agent-intercom/grove/gaps"
	"agent-intercom/internal/sqlite"
)

// Recommendation is the next step for a project, and the finding or work item behind it.
type Recommendation struct {
	Project     string    `json:"project"`
	Action      string    `json:"action"`
	Rationale   string    `json:"rationale"`
	FindingIDs  []int64   `json:"finding_ids"`
	WorkItemIDs []int64   `json:"work_item_ids"`
	Finding     *Finding  `json:"finding"`
	WorkItem    *WorkItem `json:"work_item"`
	Confidence  string    `json:"confidence"`
}

// priorities are tried in order. Each picks a finding by kind and condition; the one without a kind picks a work item.
var priorities = []struct{ action, kind, condition, rationale string }{
	{"cover_untested_behaviour", gaps.MapUntested, "true",
		"The author of a map marked this as untested. Check that it still is, then add a test."},
	{"cover_untested_behaviour", gaps.DeclaredUntested, "evidence ->> 'class' IS NOT 'limit' AND evidence ->> 'seen_in_actual'",
		"The docs promise this and the code seems to do it, but no test seems to cover it. Read both, then add a test."},
	{"check_declared_claim", gaps.DeclaredUntested, "evidence ->> 'class' IS NOT 'limit'",
		"The docs promise this, but neither a test nor the code seems to match. Check whether it is true."},
	{"start_work_item", "", "", "This is the oldest work item that is ready."},
	{"check_documented_limit", gaps.DeclaredUntested, "true",
		"The docs state this limit, and no test seems to cover it. Check whether it still holds."},
	{"document_module", gaps.ActualUndocumented, "true", "The docs do not seem to mention this module."},
}

// Recommend picks the next step by fixed priority. It passes over a finding that an unfinished work item names.
func (s *Store) Recommend(ctx context.Context, project string) (Recommendation, error) {
	return read(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Recommendation, error) {
		r := Recommendation{Project: p.Name, FindingIDs: []int64{}, WorkItemIDs: []int64{}, Confidence: heuristic}
		for _, priority := range priorities {
			var err error
			if priority.kind == "" {
				err = r.pickWork(ctx, tx, p.ID)
			} else {
				err = r.pickFinding(ctx, tx, p.ID, priority.kind, priority.condition)
			}
			if err != nil || r.Finding != nil || r.WorkItem != nil {
				r.Action, r.Rationale = priority.action, priority.rationale
				return r, err
			}
		}
		r.Action, r.Rationale = "none", "No finding is waiting for someone and no work item is ready."
		if p.LastScan == nil {
			r.Action, r.Rationale = "scan", "The project has not been scanned."
		}
		return r, nil
	}))
}

func (r *Recommendation) pickFinding(ctx context.Context, tx *sql.Tx, project int64, kind, condition string) error {
	found, err := sqlite.All(ctx, tx, (*Finding).fields, fmt.Sprintf(`
		WITH claimed AS MATERIALIZED (SELECT value FROM work_items, json_each(refs) WHERE project_id = ?1 AND status != 'done')
		SELECT %s %s AND kind = ?2 AND %s AND 'finding:' || id NOT IN claimed AND 'finding:' || key NOT IN claimed
			AND 'finding:' || former_key NOT IN claimed ORDER BY rank LIMIT 1`,
		findingColumns, openFindings, condition), project, kind)
	if len(found) > 0 {
		r.Finding, r.FindingIDs = &found[0], []int64{found[0].ID}
	}
	return err
}

func (r *Recommendation) pickWork(ctx context.Context, tx *sql.Tx, project int64) error {
	found, err := sqlite.All(ctx, tx, (*WorkItem).fields, "SELECT "+workColumns+" FROM work_items WHERE project_id = ? AND status = 'ready' ORDER BY id LIMIT 1", project)
	if len(found) > 0 {
		r.WorkItem, r.WorkItemIDs = &found[0], []int64{found[0].ID}
	}
	return err
}
