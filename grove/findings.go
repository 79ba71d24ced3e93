package grove

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/internal/sqlite"
)

// heuristic is the confidence of every finding.
const heuristic = "heuristic"

var kinds = []string{gaps.DeclaredUntested, gaps.DeclaredUnseen, gaps.ActualUndocumented, gaps.MapUntested}

// Finding is a place where the layers seem to disagree. It keeps its id and key across scans, even if it goes and returns.
type Finding struct {
	ID         int64    `json:"id"`
	Key        string   `json:"key"`
	Kind       string   `json:"kind"`
	Summary    string   `json:"summary"`
	Evidence   Evidence `json:"evidence"`
	Confidence string   `json:"confidence"`
	Origin     string   `json:"origin"`
	CreatedAt  string   `json:"created_at"`
}

// Evidence is what a finding rests on.
type Evidence struct {
	ItemIDs []int64 `json:"item_ids"`
	gaps.Evidence
	KnowledgeKey string `json:"knowledge_key,omitempty"`
}

const (
	findingColumns = "id, key, kind, summary, evidence, '" + heuristic + "', iif(map_key = '', 'scan', 'map'), created_at"
	openFindings   = "FROM findings WHERE project_id = ?1 AND state = 'open'"
)

func (f *Finding) fields() []any {
	return []any{&f.ID, &f.Key, &f.Kind, &f.Summary, asJSON{&f.Evidence}, &f.Confidence, &f.Origin, &f.CreatedAt}
}

func countFindings(ctx context.Context, tx *sql.Tx, project int64) (Counts, error) {
	return tally(ctx, tx, kinds, "SELECT kind, count(*) "+openFindings+" GROUP BY 1", project)
}

// Gaps is a page of a project's findings. Counts covers them all, whatever the filter.
type Gaps struct {
	Page[Finding]
	Project       string  `json:"project"`
	Counts        Counts  `json:"counts"`
	Confidence    string  `json:"confidence"`
	LastScannedAt *string `json:"last_scanned_at"`
}

// Gaps lists findings: all of them, or those of one kind, or those whose summary holds text in any case.
func (s *Store) Gaps(ctx context.Context, project, kind, text string, paging Paging) (Gaps, error) {
	chosen, err := emptyPage[int64](paging)
	if err := errors.Join(err, checkLength("query", text, maxFilter)); err != nil {
		return Gaps{}, err
	}
	return read(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Gaps, error) {
		briefs, err := sqlite.All(ctx, tx, func(b *Brief) []any { return []any{&b.ID, &b.Summary} },
			"SELECT id, iif(?3 = '', '', summary) "+openFindings+" AND ?2 IN ('', kind) ORDER BY rank", p.ID, kind, text)
		if err != nil {
			return Gaps{}, err
		}
		for _, b := range briefs {
			if containsFolded(strings.ToLower(text), b.Summary) {
				chosen.offer(func() int64 { return b.ID })
			}
		}
		result := Gaps{Project: p.Name, Confidence: heuristic, LastScannedAt: p.LastScannedAt}
		result.Total, result.Offset, result.Limit = chosen.Total, chosen.Offset, chosen.Limit
		if result.Items, err = findingsByID(ctx, tx, chosen.Items); err != nil {
			return result, err
		}
		result.Counts, err = countFindings(ctx, tx, p.ID)
		return result, err
	}))
}

func findingsByID(ctx context.Context, tx *sql.Tx, ids []int64) ([]Finding, error) {
	return sqlite.All(ctx, tx, (*Finding).fields,
		"SELECT "+findingColumns+" FROM (SELECT value AS id FROM json_each(?)) CROSS JOIN findings USING (id)", asJSON{append([]int64{}, ids...)})
}

// Brief names a finding.
type Brief struct {
	ID      int64  `json:"id"`
	Key     string `json:"key"`
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
}

// Delta says how a scan or an ingest changed the findings. The lists hold the first few.
type Delta struct {
	Added            int     `json:"added"`
	Resolved         int     `json:"resolved"`
	AddedFindings    []Brief `json:"added_findings,omitempty"`
	ResolvedFindings []Brief `json:"resolved_findings,omitempty"`
}

const (
	deltaListed = 20
	sampleSize  = 5
)

// GapNotes counts what produced no finding. Before the first scan it holds only Skipped.
type GapNotes struct {
	*gaps.Notes
	Skipped string `json:"skipped,omitempty"`
}

// Outcome is the state of a project's findings after a scan or an ingest.
type Outcome struct {
	Findings       Counts    `json:"findings"`
	Delta          Delta     `json:"delta"`
	GapNotes       GapNotes  `json:"gap_notes"`
	SampleFindings []Finding `json:"sample_findings"`
}

func outcomeOf(ctx context.Context, tx *sql.Tx, project int64, delta Delta) (Outcome, error) {
	o := Outcome{Delta: delta}
	err := tx.QueryRowContext(ctx, "SELECT gap_notes FROM projects WHERE id = ?", project).Scan(asJSON{&o.GapNotes})
	if err != nil {
		return o, err
	}
	if o.Findings, err = countFindings(ctx, tx, project); err != nil {
		return o, err
	}
	sample, err := column[int64](ctx, tx, "SELECT id "+openFindings+" ORDER BY row_number() OVER (PARTITION BY kind ORDER BY rank), rank LIMIT ?2", project, sampleSize)
	if err != nil {
		return o, err
	}
	o.SampleFindings, err = findingsByID(ctx, tx, sample)
	return o, err
}
