package grove

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
)

// comparison is what package gaps made of a project's sources.
type comparison struct {
	sources  []*source
	index    *gaps.Project
	findings []gaps.Finding
	notes    GapNotes
	partial  bool         // the scan hit a cap
	added    map[int]bool // the digests of the tests and texts that the scan before did not have

	// These are filled at their first use.
	keys    map[string]int
	digests map[int]bool
}

// compare takes the summary of the scan that the sources come from, which is nil if there has been none.
func compare(sources []*source, scanned *ScanSummary, judgedModules []string) *comparison {
	c := &comparison{sources: sources, index: gaps.Index(filesOf(sources)), partial: scanned != nil && len(scanned.Caps.Hit) > 0}
	findings, notes := c.index.Findings(func(key string) bool { return slices.Contains(judgedModules, key) })
	c.findings, c.notes = findings, GapNotes{Notes: &notes}
	if scanned == nil {
		c.notes = GapNotes{Skipped: "the project has not been scanned"}
	}
	return c
}

// recompare brings the findings up to date with the stored sources, without a scan.
func recompare(ctx context.Context, tx *sql.Tx, project int64) (*comparison, Delta, error) {
	var last *ScanSummary
	if err := tx.QueryRowContext(ctx, "SELECT last_scan FROM projects WHERE id = ?", project).Scan(asJSON{&last}); err != nil {
		return nil, Delta{}, err
	}
	sources, err := loadSources(ctx, tx, withContent, "project_id = ?", project)
	if err != nil {
		return nil, Delta{}, err
	}
	judged, err := judgedKeys(ctx, tx, project)
	if err != nil {
		return nil, Delta{}, err
	}
	c := compare(sources, last, judged)
	delta, err := c.store(ctx, tx, project)
	return c, delta, err
}

func (c *comparison) item(at gaps.Place) *scan.Item { return &c.sources[at.File].Items[at.Item] }

func (c *comparison) byKey(key string) (gaps.Finding, bool) {
	if c.keys == nil {
		c.keys = make(map[string]int, len(c.findings))
		for i := range c.findings {
			c.keys[c.findings[i].Key] = i
		}
	}
	i, ok := c.keys[key]
	if !ok {
		return gaps.Finding{}, false
	}
	return c.findings[i], true
}

func (c *comparison) inheritedKey(f gaps.Finding) string {
	text := ""
	if f.Item != gaps.WholeFile {
		text = c.item(f.Place).Name
	}
	return inheritedKey(f.Key, f.Kind, c.sources[f.File].Path, text)
}

// findingRow is a finding as it is stored.
type findingRow struct {
	id            int64
	kind, verdict string
	compared
}

// compared is the part of a row that a comparison decides.
type compared struct {
	key, state, subject, evidence, mapKey string
	rank                                  int64
}

func (r *findingRow) fields() []any {
	return []any{&r.id, &r.kind, &r.verdict, &r.key, &r.state, &r.subject, &r.evidence, &r.mapKey, &r.rank}
}

func (r *findingRow) brief() Brief {
	return Brief{r.id, r.key, r.kind, r.verdict, summaryOf(r.kind, r.verdict, r.subject)}
}

func (c *comparison) row(position int) compared {
	f := c.findings[position]
	s := c.sources[f.File]
	evidence := Evidence{ItemIDs: []int64{}, Evidence: f.Evidence, KnowledgeKey: s.mapKey}
	for _, layer := range s.layersOf(f.Item) {
		evidence.ItemIDs = append(evidence.ItemIDs, s.itemID(f.Item, layer))
	}
	text, _ := json.Marshal(evidence) // It holds only strings and numbers.
	// A rank that does not depend on the other findings spares a rescan from writing every row.
	rank := int64(f.Rank)<<24 + int64(f.Evidence.SourceLine)
	if f.Kind == gaps.MapUntested {
		rank = int64(position - len(c.findings))
	}
	return compared{f.Key, "open", f.Subject, string(text), s.mapKey, rank}
}

// store makes the comparison's findings the project's open ones.
func (c *comparison) store(ctx context.Context, tx *sql.Tx, project int64) (delta Delta, err error) {
	past, err := sqlite.All(ctx, tx, (*findingRow).fields,
		"SELECT id, kind, verdict, key, state, subject, evidence, map_key, rank FROM findings WHERE project_id = ?", project)
	if err != nil {
		return delta, err
	}
	absent := make(map[string]findingRow, len(past))
	for _, row := range past {
		absent[row.key] = row
	}
	put, err := tx.PrepareContext(ctx, `INSERT INTO findings (id, project_id, kind, verdict, created_at, key, state, rank, subject, evidence, map_key)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, 'open', ?, ?, ?, ?) ON CONFLICT DO UPDATE SET (key, state, rank, subject, evidence, map_key) =
		(excluded.key, 'open', excluded.rank, excluded.subject, excluded.evidence, excluded.map_key)`)
	if err != nil {
		return delta, err
	}
	created := now()
	for position, f := range c.findings {
		row, known := absent[f.Key]
		if !known && len(absent) > 0 {
			row, known = absent[c.inheritedKey(f)]
		}
		delete(absent, row.key)
		if !known {
			row = findingRow{kind: f.Kind, verdict: firstVerdict(f.Kind), compared: compared{state: "resolved"}}
		}
		before := row.compared
		row.compared = c.row(position)
		if row.compared == before {
			continue
		}
		result, err := put.Exec(row.id, project, row.kind, row.verdict, created, row.key, row.rank, row.subject, row.evidence, row.mapKey)
		if err != nil {
			return delta, err
		}
		if !known {
			row.id, _ = result.LastInsertId() // SQLite always has one.
		}
		if before.state == "resolved" {
			addToDelta(&delta.Added, &delta.AddedFindings, row)
		}
	}
	past = slices.DeleteFunc(past, func(row findingRow) bool { return absent[row.key].id != row.id || row.state == "resolved" })
	if err := c.closeFindings(ctx, tx, past, &delta); err != nil {
		return delta, err
	}
	if err := c.saveIndex(ctx, tx, project); err != nil {
		return delta, err
	}
	return delta, exec(ctx, tx, "UPDATE projects SET gap_notes = ? WHERE id = ?", asJSON{c.notes}, project)
}

// firstVerdict takes the label of a map's author for a verdict.
func firstVerdict(kind string) string {
	if kind == gaps.MapUntested {
		return Untested
	}
	return Unchecked
}

// closeFindings resolves findings whose subjects have gone, unless a cap may be what hides them: that of a
// partial scan, or that on modules.
func (c *comparison) closeFindings(ctx context.Context, tx *sql.Tx, gone []findingRow, delta *Delta) error {
	byState := map[string][]int64{}
	for _, row := range gone {
		state := "unknown"
		isOmitted := c.notes.Notes != nil && row.kind == gaps.ActualUndocumented && slices.Contains(c.notes.OmittedKeys, row.key)
		if !isOmitted && (!c.partial || row.kind == gaps.MapUntested) {
			state = "resolved"
			addToDelta(&delta.Resolved, &delta.ResolvedFindings, row)
		}
		byState[state] = append(byState[state], row.id)
	}
	for state, ids := range byState {
		if err := exec(ctx, tx, "UPDATE findings SET state = ? WHERE id IN (SELECT value FROM json_each(?))", state, asJSON{ids}); err != nil {
			return err
		}
	}
	return nil
}

// addToDelta adds a finding to one half of a Delta, unless its verdict says that it is no gap.
func addToDelta(count *int, list *[]Brief, row findingRow) {
	if !isListed(row.verdict) {
		return
	}
	*count++
	if len(*list) < deltaListed {
		*list = append(*list, row.brief())
	}
}
