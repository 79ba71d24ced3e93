package grove

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/internal/sqlite"
)

// heuristic is the confidence of every finding: Grove proves none, and a verdict is its author's word.
const heuristic = "heuristic"

var kinds = []string{gaps.DeclaredUntested, gaps.DeclaredUnseen, gaps.ActualUndocumented, gaps.MapUntested}

// Finding is a sentence, a module or a block of a map, with the verdict on it.
// It keeps its id and key across scans, even if it goes and returns.
type Finding struct {
	ID         int64      `json:"id"`
	Key        string     `json:"key"`
	Kind       string     `json:"kind"`
	Verdict    string     `json:"verdict"`
	Summary    string     `json:"summary"`
	Judgement  *Judgement `json:"judgement,omitempty"`
	Evidence   Evidence   `json:"evidence"`
	Confidence string     `json:"confidence"`
	Origin     string     `json:"origin"`
	CreatedAt  string     `json:"created_at"`
}

// Evidence is what a finding rests on.
type Evidence struct {
	ItemIDs []int64 `json:"item_ids"`
	gaps.Evidence
	KnowledgeKey string `json:"knowledge_key,omitempty"`
}

// Parts of queries on findings.
const (
	openFindings = "FROM findings WHERE project_id = ?1 AND state = 'open'"
	isGap        = "verdict IN ('untested', 'not_implemented', 'undocumented')"
	listed       = "verdict IN ('unchecked', 'untested', 'not_implemented', 'undocumented')"
	gapsFirst    = "verdict = 'unchecked', rank, id"
)

// summaryOf words a finding. Until it has a verdict, that is a question.
func summaryOf(kind, verdict, subject string) string {
	switch {
	case verdict == Unchecked && kind == gaps.ActualUndocumented:
		return "Do the docs describe this module? " + subject
	case verdict == Untested && kind == gaps.MapUntested:
		return "Map marks this as untested: " + subject
	}
	return summaryLeads[verdict] + subject
}

var summaryLeads = map[string]string{
	Unchecked:      "Does a test cover this? ",
	Untested:       "No test covers this: ",
	Tested:         "A test covers this: ",
	NotAClaim:      "There is nothing to check here: ",
	NotImplemented: "The code does not do this: ",
	Undocumented:   "The docs do not describe this module: ",
	Documented:     "The docs describe this module: ",
}

func findingsByID(ctx context.Context, tx *sql.Tx, ids []int64) ([]Finding, error) {
	findings, err := sqlite.All(ctx, tx, func(f *Finding) []any {
		return []any{&f.ID, &f.Key, &f.Kind, &f.Verdict, &f.Summary, asJSON{&f.Judgement}, asJSON{&f.Evidence}, &f.CreatedAt}
	}, `SELECT id, key, kind, verdict, subject, judgement, evidence, created_at
		FROM (SELECT value AS id FROM json_each(?)) CROSS JOIN findings USING (id)`, asJSON{append([]int64{}, ids...)})
	for i := range findings {
		f := &findings[i]
		f.Summary, f.Confidence, f.Origin = summaryOf(f.Kind, f.Verdict, f.Summary), heuristic, originOf(f.Evidence.KnowledgeKey)
	}
	return findings, err
}

// selectFindings returns the findings whose ids a query gives.
func selectFindings(ctx context.Context, tx *sql.Tx, query string, args ...any) ([]Finding, error) {
	ids, err := column[int64](ctx, tx, query, args...)
	if err != nil {
		return nil, err
	}
	return findingsByID(ctx, tx, ids)
}

// countFindings counts by kind the confirmed gaps, and apart from them the findings that wait for a verdict.
func countFindings(ctx context.Context, tx *sql.Tx, project int64) (confirmed, unchecked Counts, err error) {
	confirmed, err = tally(ctx, tx, kinds, "SELECT kind, count(*) "+openFindings+" AND "+isGap+" GROUP BY 1", project)
	if err != nil {
		return nil, nil, err
	}
	// There are thousands of these, of only two kinds, and GROUP BY would sort them all.
	var all, modules int
	err = tx.QueryRowContext(ctx, "SELECT count(*), count(*) FILTER (WHERE kind = ?2) "+openFindings+" AND verdict = 'unchecked'",
		project, gaps.ActualUndocumented).Scan(&all, &modules)
	return confirmed, Counts{gaps.DeclaredUntested: all - modules, gaps.ActualUndocumented: modules}, err
}

// Gaps is a page of a project's findings. Counts has all its confirmed gaps, and Unchecked all that wait
// for a verdict, whatever the filter.
type Gaps struct {
	Page[Finding]
	Project       string  `json:"project"`
	Counts        Counts  `json:"counts"`
	Unchecked     Counts  `json:"unchecked"`
	Confidence    string  `json:"confidence"`
	LastScannedAt *string `json:"last_scanned_at"`
}

// GapFilter chooses findings. Empty fields choose the confirmed gaps and the unchecked findings.
type GapFilter struct {
	Kind    string
	Verdict string
	Query   string // part of the summary, in any case
}

// Gaps lists findings: the confirmed gaps first, then the likeliest of the unchecked.
func (s *Store) Gaps(ctx context.Context, project string, filter GapFilter, paging Paging) (Gaps, error) {
	_, err := emptyPage[Finding](paging)
	err = errors.Join(err, checkLength("query", filter.Query, maxFilter), checkFilter("kind", filter.Kind, kinds), checkFilter("verdict", filter.Verdict, verdicts))
	if err != nil {
		return Gaps{}, err
	}
	return read(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Gaps, error) {
		chosen, err := chooseFindings(ctx, tx, p.ID, filter, paging)
		if err != nil {
			return Gaps{}, err
		}
		result := Gaps{Project: p.Name, Confidence: heuristic, LastScannedAt: p.LastScannedAt}
		result.Total, result.Offset, result.Limit = chosen.Total, chosen.Offset, chosen.Limit
		if result.Items, err = findingsByID(ctx, tx, chosen.Items); err != nil {
			return result, err
		}
		result.Counts, result.Unchecked, err = countFindings(ctx, tx, p.ID)
		return result, err
	}))
}

// chooseFindings returns a page of ids.
func chooseFindings(ctx context.Context, tx *sql.Tx, project int64, filter GapFilter, paging Paging) (Page[int64], error) {
	const from = openFindings + " AND ?2 IN ('', kind) AND (verdict = ?3 OR ?3 = '' AND " + listed + ")"
	if filter.Query == "" {
		return selectPage(ctx, tx, paging, only[int64], "id", from, gapsFirst, project, filter.Kind, filter.Verdict)
	}
	// SQLite knows neither the summaries nor the case of letters outside ASCII.
	page, err := emptyPage[int64](paging)
	if err != nil {
		return page, err
	}
	rows, err := sqlite.All(ctx, tx, func(r *findingRow) []any { return []any{&r.id, &r.kind, &r.verdict, &r.subject} },
		"SELECT id, kind, verdict, subject "+from+" ORDER BY "+gapsFirst, project, filter.Kind, filter.Verdict)
	text := strings.ToLower(filter.Query)
	for _, row := range rows {
		if containsFolded(text, row.brief().Summary) {
			page.offer(func() int64 { return row.id })
		}
	}
	return page, err
}

// Brief names a finding.
type Brief struct {
	ID      int64  `json:"id"`
	Key     string `json:"key"`
	Kind    string `json:"kind"`
	Verdict string `json:"verdict"`
	Summary string `json:"summary"`
}

// Delta says how a scan or an ingest changed the findings. The lists hold the first few.
type Delta struct {
	Added            int     `json:"added"`
	Resolved         int     `json:"resolved"` // their sentences or modules have gone
	Reopened         int     `json:"reopened"` // their verdicts no longer stand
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

// Outcome is the state of a project's findings after a scan or an ingest. Findings counts the confirmed gaps.
type Outcome struct {
	Findings       Counts    `json:"findings"`
	Unchecked      Counts    `json:"unchecked"`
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
	if o.Findings, o.Unchecked, err = countFindings(ctx, tx, project); err != nil {
		return o, err
	}
	o.SampleFindings, err = selectFindings(ctx, tx, "SELECT id "+openFindings+" AND "+listed+" ORDER BY "+gapsFirst+" LIMIT ?2", project, sampleSize)
	return o, err
}
