package grove

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
)

// Ingested is the report of a map's ingest.
type Ingested struct {
	Project   string `json:"project"`
	Path      string `json:"path"`
	Knowledge struct {
		Key      string `json:"key"`
		Title    string `json:"title"`
		Revision int    `json:"revision"`
		ID       int64  `json:"id"`
	} `json:"knowledge"`
	LabelledBlocks int    `json:"labelled_blocks"`
	Seeded         Counts `json:"seeded"`
	Outcome
}

// IngestMap keeps an architecture map as a note, and seeds items and findings from its labelled blocks
// in place of those that it seeded before.
func (s *Store) IngestMap(ctx context.Context, project, path, author string) (Ingested, error) {
	path, text, err := readMap(path)
	if err := errors.Join(err, checkLength("author", author, maxAuthor)); err != nil {
		return Ingested{}, err
	}
	title, file := scan.Map(path, []byte(text))
	title = fmt.Sprintf("%.*s", maxTitle, cmp.Or(title, filepath.Base(path)))
	return write(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Ingested, error) {
		result := Ingested{Project: p.Name, Path: path, LabelledBlocks: len(file.Items), Seeded: countSeeded(file)}
		key, err := mapKey(ctx, tx, p.ID, path)
		if err != nil {
			return result, err
		}
		note, err := addRevision(ctx, tx, Draft{Project: p.Name, Key: key, Title: title, Body: text, Author: author})
		if err != nil {
			return result, err
		}
		result.Knowledge.Key, result.Knowledge.Title, result.Knowledge.Revision, result.Knowledge.ID = key, note.Title, note.Revision, note.ID
		delta, err := seedMap(ctx, tx, p.ID, key, path, text)
		if err != nil {
			return result, err
		}
		result.Outcome, err = outcomeOf(ctx, tx, p.ID, delta)
		return result, err
	}))
}

// readMap reads only documents, so that a tool call cannot copy a key or a password file into the notes.
func readMap(given string) (path, text string, err error) {
	if path, err = absolute(given); err != nil {
		return "", "", err
	}
	path = resolved(path)
	if info, err := os.Stat(path); err == nil && (!scan.IsDocument(path) || !info.Mode().IsRegular()) {
		return "", "", fail(Invalid, "%.500s is no map; give a document, such as a .md, .rst or .txt file", path)
	}
	if text, err = ReadFile(path); err != nil {
		return "", "", err
	}
	return path, text, checkFilled("the map "+path, text)
}

// mapKey is the slug of the file's stem. It gets a number if it belongs to another map that still exists.
func mapKey(ctx context.Context, tx *sql.Tx, project int64, path string) (string, error) {
	if key, err := one[string](ctx, tx, "SELECT map_key FROM sources WHERE project_id = ? AND map_key > '' AND path = ?", project, path); key != "" || err != nil {
		return key, err
	}
	name := fold(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	slug := strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !strings.ContainsRune(alphanumeric+"._-", r) }), "-")
	slug = fmt.Sprintf("%.*s", maxKey-10, cmp.Or(strings.Trim(slug, "._-"), "map"))
	for key, n := slug, 2; ; key, n = fmt.Sprintf("%s-%d", slug, n), n+1 {
		holder, err := one[string](ctx, tx, "SELECT path FROM sources WHERE project_id = ? AND map_key = ?", project, key)
		if err != nil {
			return "", err
		}
		if _, err := os.Stat(holder); err == nil {
			continue
		}
		return key, nil // No map has the key, or its file has gone.
	}
}

func countSeeded(file scan.File) Counts {
	seeded := Counts{declared: 0, actual: 0, gaps.MapUntested: 0}
	byLabel := map[string]string{scan.LabelDocumented: declared, scan.LabelObserved: actual, scan.LabelUntested: gaps.MapUntested}
	for _, block := range file.Items {
		for _, label := range block.Labels {
			seeded[byLabel[label]]++
		}
	}
	return seeded
}

const dropMap = "DELETE FROM sources WHERE project_id = ? AND map_key = ? RETURNING id"

func seedMap(ctx context.Context, tx *sql.Tx, project int64, key, path, text string) (Delta, error) {
	if err := exec(ctx, tx, dropMap, project, key); err != nil {
		return Delta{}, err
	}
	_, file := scan.Map(path, []byte(text))
	asText := func(_ *source, data []byte) []byte { return append(data, text...) }
	if err := storeSources(ctx, tx, project, []*source{{File: file, mapKey: key}}, asText); err != nil {
		return Delta{}, err
	}
	_, delta, err := recompare(ctx, tx, project)
	return delta, err
}

// removeMap takes back what the note key seeded, if it is a map.
func removeMap(ctx context.Context, tx *sql.Tx, project int64, key string) error {
	id, err := one[int64](ctx, tx, dropMap, project, key)
	if id != 0 {
		_, _, err = recompare(ctx, tx, project)
	}
	return err
}
