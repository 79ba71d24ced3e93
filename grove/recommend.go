package grove

import (
	"context"
	"database/sql"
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

// nextSteps are tried in order. Each picks a finding by its verdict; the one without a verdict picks a work item.
var nextSteps = []struct{ action, verdict, rationale string }{
	{"cover_untested_behaviour", Untested, "A judge or the author of a map has confirmed that no test covers this. Add one."},
	{"check_declared_claim", NotImplemented, "A judge has confirmed that the docs promise this and the code does not do it. Mend one of them."},
	{"document_module", Undocumented, "A judge has confirmed that the docs do not describe this module."},
	{"start_work_item", "", "This is the next work item that is ready."},
	{"judge_cards", Unchecked, "No confirmed gap or work item is waiting. This is the likeliest of the unchecked findings; judge the cards."},
}

// Recommend picks the next step: a confirmed gap, else ready work, else a card to judge.
// It passes over a finding that an unfinished work item names.
func (s *Store) Recommend(ctx context.Context, project string) (Recommendation, error) {
	return read(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Recommendation, error) {
		r := Recommendation{Project: p.Name, FindingIDs: []int64{}, WorkItemIDs: []int64{}, Confidence: heuristic}
		for _, step := range nextSteps {
			var err error
			if step.verdict == "" {
				err = r.pickWork(ctx, tx, p.ID)
			} else {
				err = r.pickFinding(ctx, tx, p.ID, step.verdict)
			}
			if err != nil || r.Finding != nil || r.WorkItem != nil {
				r.Action, r.Rationale = step.action, step.rationale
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

func (r *Recommendation) pickFinding(ctx context.Context, tx *sql.Tx, project int64, verdict string) error {
	found, err := selectFindings(ctx, tx, withClaims+"SELECT id "+openFindings+
		" AND verdict = ?2 AND id NOT IN (SELECT finding FROM claims) ORDER BY rank, id LIMIT 1", project, verdict)
	if len(found) > 0 {
		r.Finding, r.FindingIDs = &found[0], []int64{found[0].ID}
	}
	return err
}

func (r *Recommendation) pickWork(ctx context.Context, tx *sql.Tx, project int64) error {
	item, err := nextWork(ctx, tx, project)
	if item != nil {
		r.WorkItem, r.WorkItemIDs = item, []int64{item.ID}
	}
	return err
}
