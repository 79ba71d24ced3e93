package grove

import (
	"context"
	"database/sql"
	"slices"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
)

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

func (c comparison) inheritedKey(f gaps.Finding) string {
	s, text := &c.sources[f.File], ""
	if f.Item != wholeFile {
		text = s.Items[f.Item].Name
	}
	return inheritedKey(f.Key, f.Kind, s.Path, text)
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
		SET (key, state, rank, summary, evidence, map_key) = (excluded.key, 'open', excluded.rank, excluded.summary, excluded.evidence, excluded.map_key) RETURNING id`)
	if err != nil {
		return delta, err
	}
	created := now()
	for rank, f := range c.findings {
		before, known := absent[f.Key]
		if !known {
			before, known = absent[c.inheritedKey(f)]
		}
		delete(absent, before.Key)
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
