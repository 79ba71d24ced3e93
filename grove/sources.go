package grove

import (
	"context"
	"database/sql"
	"iter"
	"slices"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
)

// The layers of a blueprint.
const (
	declared = "declared"
	actual   = "actual"
	tests    = "tests"
)

var layers = []string{declared, actual, tests}

// source is a scanned file or an ingested map. Its items are numbered from firstItem.
type source struct {
	scan.File
	id        int64
	mapKey    string
	firstItem int64
}

// items yields the index and the layer of each of the source's blueprint items. A map's block can be in two layers.
func (s *source) items() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := gaps.WholeFile; i < len(s.Items); i++ {
			for _, layer := range s.layersOf(i) {
				if !yield(i, layer) {
					return
				}
			}
		}
	}
}

func (s *source) layersOf(index int) []string {
	switch {
	case s.Role == scan.RoleTest, index != gaps.WholeFile && s.Items[index].Kind == scan.KindTest:
		return layers[2:]
	case s.Role == scan.RoleModule:
		return layers[1:2]
	case index == gaps.WholeFile:
		return nil
	case s.Role == scan.RoleDoc:
		return layers[:1]
	}
	var in []string
	if slices.Contains(s.Items[index].Labels, scan.LabelDocumented) {
		in = append(in, declared)
	}
	if slices.Contains(s.Items[index].Labels, scan.LabelObserved) {
		in = append(in, actual)
	}
	return in
}

func (s *source) itemID(index int, layer string) int64 {
	if s.Role == scan.RoleMap && layer == actual {
		index += len(s.Items)
	}
	return s.firstItem + int64(index-gaps.WholeFile)
}

func (s *source) countItems() Counts {
	counts := Counts{}
	for _, layer := range s.items() {
		counts[layer]++
	}
	return counts
}

// storeSources adds sources to a project and numbers their items. content gives what decode will read.
func storeSources(ctx context.Context, tx *sql.Tx, project int64, sources []*source, content func(*source) ([]byte, error)) error {
	next, err := one[int64](ctx, tx, "SELECT next_item FROM projects WHERE id = ?", project)
	if err != nil {
		return err
	}
	addSource, err := tx.PrepareContext(ctx, "INSERT INTO sources (project_id, map_key, path, stamp, first_item, declared, actual, tests) VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
	if err != nil {
		return err
	}
	addContent, err := tx.PrepareContext(ctx, "INSERT INTO source_contents VALUES (last_insert_rowid(), ?)")
	if err != nil {
		return err
	}
	for _, s := range sources {
		s.firstItem = next
		next = s.itemID(len(s.Items), actual)
		data, err := content(s)
		if err != nil {
			return err
		}
		// Without a context the driver starts no goroutine for each row. The transaction still ends with ctx.
		counts := s.countItems()
		if _, err := addSource.Exec(project, s.mapKey, s.Path, s.Stamp, s.firstItem, counts[declared], counts[actual], counts[tests]); err != nil {
			return err
		}
		if _, err := addContent.Exec(data); err != nil {
			return err
		}
	}
	return exec(ctx, tx, "UPDATE projects SET next_item = ? WHERE id = ?", next, project)
}

// Scan decodes the stored content of a source whose other columns have been read.
func (s *source) Scan(content any) error {
	data, _ := content.([]byte)
	if s.mapKey != "" {
		_, s.File = scan.Map(s.Path, data)
		return nil
	}
	path := s.Path
	if s.UnmarshalBinary(data) != nil {
		return failWith(ScanAfresh, IO, "the stored scan of %s cannot be read", path)
	}
	return nil
}

// loadSources returns the sources that match a condition on the table.
func loadSources(ctx context.Context, db sqlite.Querier, where string, args ...any) ([]source, error) {
	return sqlite.All(ctx, db, func(s *source) []any { return []any{&s.id, &s.mapKey, &s.Path, &s.firstItem, s} },
		"SELECT id, map_key, path, first_item, data FROM sources JOIN source_contents USING (id) WHERE "+where+" ORDER BY map_key, path", args...)
}

func countItems(ctx context.Context, tx *sql.Tx, project int64) (Counts, error) {
	var d, a, t int
	err := tx.QueryRowContext(ctx, "SELECT ifnull(sum(declared), 0), ifnull(sum(actual), 0), ifnull(sum(tests), 0) FROM sources WHERE project_id = ?", project).Scan(&d, &a, &t)
	return Counts{declared: d, actual: a, tests: t}, err
}
