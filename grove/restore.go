package grove

import (
	"context"
	"database/sql"

	"agent-intercom/grove/gaps"
)

// saveIndex keeps what restoreComparison needs.
func (c *comparison) saveIndex(ctx context.Context, tx *sql.Tx, project int64) error {
	data, err := c.index.Save(c.findings)
	if err != nil {
		return err
	}
	return exec(ctx, tx, "REPLACE INTO card_indexes VALUES (?, ?)", project, data)
}

// restoreComparison returns the last comparison that was stored, as far as cards and verdicts need it.
// It reads the documents and maps, and leaves the files of code pending.
func restoreComparison(ctx context.Context, tx *sql.Tx, project int64) (*comparison, error) {
	c := &comparison{}
	var data []byte
	err := tx.QueryRowContext(ctx, "SELECT gap_notes, data FROM projects LEFT JOIN card_indexes USING (id) WHERE id = ?", project).Scan(asJSON{&c.notes}, &data)
	if err != nil {
		return nil, err
	}
	if c.sources, err = loadSources(ctx, tx, textsOnly, "project_id = ?", project); err != nil {
		return nil, err
	}
	c.index, c.findings, err = gaps.Restore(data, filesOf(c.sources))
	if err != nil { // The index is missing or of no use, and the sources can give another.
		c, _, err = recompare(ctx, tx, project)
	}
	return c, err
}

// load reads the content of a source, if it is pending.
func (j *judging) load(file int) error {
	s := j.comparison.sources[file]
	if !s.isPending {
		return nil
	}
	return j.tx.QueryRow(selectContent, s.id).Scan(s)
}

// loadPath loads the source that has this path, or every source if path is empty.
func (j *judging) loadPath(path string) error {
	for i := range j.comparison.sources {
		if path != "" && j.comparison.sources[i].Path != path {
			continue
		}
		if err := j.load(i); err != nil {
			return err
		}
	}
	return nil
}
