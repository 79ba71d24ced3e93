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
	isPending bool // its content has not been read yet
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

// countItems counts them in the order of layers.
func (s *source) countItems() (counts [3]int) {
	for _, layer := range s.items() {
		counts[slices.Index(layers, layer)]++
	}
	return counts
}

// storeSources adds sources to a project and numbers their items. encode appends what Scan will read to a buffer.
func storeSources(ctx context.Context, tx *sql.Tx, project int64, sources []*source, encode func(*source, []byte) []byte) error {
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
	var data []byte
	for _, s := range sources {
		s.firstItem = next
		next = s.itemID(len(s.Items), actual)
		data = encode(s, data[:0])
		counts := s.countItems()
		// Without a context the driver starts no goroutine for each row. The transaction still ends with ctx.
		if _, err := addSource.Exec(project, s.mapKey, s.Path, s.Stamp, s.firstItem, counts[0], counts[1], counts[2]); err != nil {
			return err
		}
		if _, err := addContent.Exec(data); err != nil {
			return err
		}
	}
	return exec(ctx, tx, "UPDATE projects SET next_item = ? WHERE id = ?", next, project)
}

// These select the content of every source, and that of documents and maps alone. It is read as text because
// the driver's strings may be kept, while its bytes would have to be copied.
const (
	withContent   = "(SELECT CAST(data AS TEXT) FROM source_contents WHERE id = sources.id)"
	textsOnly     = "iif(map_key > '' OR actual + tests = 0, " + withContent + ", NULL)"
	selectContent = "SELECT " + withContent + " FROM sources WHERE id = ?"
)

// Scan decodes the stored content of a source whose other columns have been read.
func (s *source) Scan(content any) error {
	data, _ := content.(string)
	path := s.Path
	s.isPending = content == nil
	switch {
	case s.isPending:
	case s.mapKey != "":
		_, s.File = scan.Map(path, []byte(data))
	case s.Decode(data) != nil:
		return failWith(ScanAfresh, IO, "the stored scan of %s cannot be read", path)
	}
	return nil
}

// loadSources returns the sources that match a condition on the table. content is withContent or textsOnly.
func loadSources(ctx context.Context, db sqlite.Querier, content, where string, args ...any) ([]*source, error) {
	fields := func(row **source) []any {
		s := new(source)
		*row = s
		return []any{&s.id, &s.mapKey, &s.Path, &s.firstItem, s}
	}
	return sqlite.All(ctx, db, fields,
		"SELECT id, map_key, path, first_item, "+content+" FROM sources WHERE "+where+" ORDER BY map_key, path", args...)
}

func filesOf(sources []*source) []*scan.File {
	files := make([]*scan.File, len(sources))
	for i := range sources {
		files[i] = &sources[i].File
	}
	return files
}

func countItems(ctx context.Context, tx *sql.Tx, project int64) (Counts, error) {
	var d, a, t int
	err := tx.QueryRowContext(ctx, "SELECT ifnull(sum(declared), 0), ifnull(sum(actual), 0), ifnull(sum(tests), 0) FROM sources WHERE project_id = ?", project).Scan(&d, &a, &t)
	return Counts{declared: d, actual: a, tests: t}, err
}
