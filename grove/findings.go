package grove

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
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

// comparison is what the gap pass made of a project's sources.
type comparison struct {
	sources  []source
	findings []gaps.Finding
	notes    GapNotes
}

func compare(sources []source, scanned bool) comparison {
	files := make([]scan.File, len(sources))
	for i := range sources {
		files[i] = sources[i].File
	}
	findings, notes := gaps.Find(files)
	if scanned {
		return comparison{sources, findings, GapNotes{Notes: &notes}}
	}
	return comparison{sources, findings, GapNotes{Skipped: "the project has not been scanned"}}
}

func (c comparison) evidence(f gaps.Finding) Evidence {
	s := &c.sources[f.File]
	evidence := Evidence{ItemIDs: []int64{}, Evidence: f.Evidence, KnowledgeKey: s.mapKey}
	for _, layer := range s.layersOf(f.Item) {
		evidence.ItemIDs = append(evidence.ItemIDs, s.itemID(f.Item, layer))
	}
	return evidence
}

// pastFinding is a finding as the last comparison left it.
type pastFinding struct {
	Brief
	state string
}

// store makes the comparison's findings the project's open ones. One that is gone counts as resolved,
// unless a cap may be what hides it: that of a partial scan, or that on undocumented modules.
func (c comparison) store(ctx context.Context, tx *sql.Tx, project int64, partial bool) (Delta, error) {
	var delta Delta
	past, err := sqlite.All(ctx, tx, func(f *pastFinding) []any { return []any{&f.ID, &f.Key, &f.Kind, &f.Summary, &f.state} },
		"SELECT id, key, kind, summary, state FROM findings WHERE project_id = ? ORDER BY rank", project)
	if err != nil {
		return delta, err
	}
	absent := make(map[string]pastFinding, len(past))
	for _, f := range past {
		absent[f.Key] = f
	}
	put, err := tx.PrepareContext(ctx, `INSERT INTO findings (id, project_id, key, state, rank, kind, summary, evidence, map_key, created_at)
		VALUES (nullif(?, 0), ?, ?, 'open', ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET (state, rank, summary, evidence, map_key) = ('open', excluded.rank, excluded.summary, excluded.evidence, excluded.map_key) RETURNING id`)
	if err != nil {
		return delta, err
	}
	created := now()
	for rank, f := range c.findings {
		before, known := absent[f.Key]
		delete(absent, f.Key)
		brief := Brief{Key: f.Key, Kind: f.Kind, Summary: f.Summary}
		err := put.QueryRow(before.ID, project, f.Key, rank, f.Kind, f.Summary, asJSON{c.evidence(f)}, c.sources[f.File].mapKey, created).Scan(&brief.ID)
		if err != nil {
			return delta, err
		}
		if !known || before.state == "resolved" {
			if delta.Added++; delta.Added <= deltaListed {
				delta.AddedFindings = append(delta.AddedFindings, brief)
			}
		}
	}
	gone := map[string][]int64{}
	for _, f := range past {
		switch _, isAbsent := absent[f.Key]; {
		case !isAbsent || f.state == "resolved":
		case partial && f.Kind != gaps.MapUntested, c.notes.Notes != nil && slices.Contains(c.notes.OmittedKeys, f.Key):
			gone["unknown"] = append(gone["unknown"], f.ID)
		default:
			gone["resolved"] = append(gone["resolved"], f.ID)
			if delta.Resolved++; delta.Resolved <= deltaListed {
				delta.ResolvedFindings = append(delta.ResolvedFindings, f.Brief)
			}
		}
	}
	for state, ids := range gone {
		if err := exec(ctx, tx, "UPDATE findings SET state = ? WHERE id IN (SELECT value FROM json_each(?))", state, asJSON{ids}); err != nil {
			return delta, err
		}
	}
	return delta, exec(ctx, tx, "UPDATE projects SET gap_notes = ? WHERE id = ?", asJSON{c.notes}, project)
}

// recompare brings the findings up to date with the stored sources, after a map has come or gone.
func recompare(ctx context.Context, tx *sql.Tx, project int64) (Delta, error) {
	var last *ScanSummary
	if err := tx.QueryRowContext(ctx, "SELECT last_scan FROM projects WHERE id = ?", project).Scan(asJSON{&last}); err != nil {
		return Delta{}, err
	}
	sources, err := loadSources(ctx, tx, "project_id = ?", project)
	if err != nil {
		return Delta{}, err
	}
	return compare(sources, last != nil).store(ctx, tx, project, last != nil && len(last.Caps.Hit) > 0)
}
