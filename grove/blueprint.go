package grove

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/sqlite"
)

// Item is one thing that a project's documents declare, its code contains or its tests name.
// It keeps its id while its file is unchanged.
type Item struct {
	ID         int64  `json:"id"`
	Layer      string `json:"layer"`
	Title      string `json:"title"`
	Body       string `json:"body"`
	SourcePath string `json:"source_path"`
	SourceLine *int   `json:"source_line"`
	Origin     string `json:"origin"`
	Extra      Extra  `json:"extra"`
}

// Extra holds what is particular to an item's kind.
type Extra struct {
	Kind         string   `json:"kind"`
	Level        int      `json:"level,omitempty"`
	Heading      *string  `json:"heading,omitempty"`
	Class        string   `json:"class,omitempty"`
	ClassReason  string   `json:"class_reason,omitempty"`
	Language     string   `json:"language,omitempty"`
	Symbols      *int     `json:"symbols,omitempty"`
	Tests        *int     `json:"tests,omitempty"`
	Depth        *int     `json:"depth,omitempty"`
	Nested       bool     `json:"nested,omitempty"`
	Parent       string   `json:"parent,omitempty"`
	Inline       bool     `json:"inline,omitempty"`
	Labels       []string `json:"labels,omitempty"`
	KnowledgeKey string   `json:"knowledge_key,omitempty"`
}

const (
	titleLength = 160 // characters; a longer sentence is whole in the body
	namesInBody = 40
)

func originOf(mapKey string) string {
	if mapKey == "" {
		return "scan"
	}
	return "map"
}

func (s *source) item(index int, layer string) Item {
	item := Item{ID: s.itemID(index, layer), Layer: layer, SourcePath: s.Path, Origin: originOf(s.mapKey)}
	if index == gaps.WholeFile {
		var names []string
		for i := range s.Items {
			if s.layersOf(i)[0] == layer {
				names = append(names, s.Items[i].Name)
			}
		}
		item.Title, item.Body = s.Path, strings.Join(names[:min(len(names), namesInBody)], ", ")
		item.Extra = Extra{Kind: string(s.Role), Language: s.Language, Tests: new(len(names))}
		if s.Role == scan.RoleModule {
			item.Extra.Tests, item.Extra.Symbols, item.Extra.Depth = nil, new(len(names)), new(strings.Count(s.Path, "/"))
		}
		return item
	}
	it := s.Items[index]
	item.Title, item.Body, item.SourceLine = it.Name, it.Source, &it.Line
	if utf8.RuneCountInString(it.Name) > titleLength {
		item.Title, item.Body = string([]rune(it.Name)[:titleLength]), it.Name
	}
	item.Extra = Extra{Kind: it.Kind, Class: it.Class, ClassReason: it.Reason, Labels: it.Labels, KnowledgeKey: s.mapKey}
	switch it.Kind {
	case scan.KindHeading:
		item.Extra.Level = it.Level
	case scan.KindSentence, scan.KindMapBlock:
		item.Extra.Heading = &it.Parent
	default:
		item.Extra.Language, item.Extra.Nested, item.Extra.Parent = s.Language, it.Level > 0, it.Parent
		item.Extra.Inline = it.Kind == scan.KindTest && s.Role == scan.RoleModule
	}
	return item
}

// mentions reports whether an item's title, body or path holds text, which is in lower case.
func (s *source) mentions(index int, layer, text string) bool {
	if index == gaps.WholeFile {
		return containsFolded(text, s.Path, s.item(index, layer).Body)
	}
	return containsFolded(text, s.Items[index].Name, s.Items[index].Source)
}

func containsFolded(lower string, texts ...string) bool {
	for _, text := range texts {
		if len(text) > 0 && strings.Contains(strings.ToLower(text), lower) {
			return true
		}
	}
	return lower == ""
}

// BlueprintFilter chooses items. Empty fields choose all.
type BlueprintFilter struct {
	Layer      string
	Query      string // part of the title, body or path, in any case
	SourcePath string // a file or a folder: absolute, or from the project's root
	Summary    bool   // only count them
}

// Blueprint is a page of a project's items, by layer and then by path and line.
type Blueprint struct {
	Page[Item]
	Project       string  `json:"project"`
	LastScannedAt *string `json:"last_scanned_at"`
	// Counts has the number of chosen items in each layer, if a summary was asked for.
	Counts Counts `json:"counts,omitempty"`
}

// Blueprint reads what the last scan and the ingested maps recorded.
func (s *Store) Blueprint(ctx context.Context, project string, filter BlueprintFilter, paging Paging) (Blueprint, error) {
	page, err := emptyPage[Item](paging)
	wanted := layers
	if filter.Layer != "" {
		wanted, err = []string{filter.Layer}, errors.Join(err, checkChoice("layer", filter.Layer, layers))
	}
	if err := errors.Join(err, checkLength("query", filter.Query, maxFilter)); err != nil {
		return Blueprint{}, err
	}
	return read(ctx, s, inProject(ctx, project, func(tx *sql.Tx, p Project) (Blueprint, error) {
		counts := Counts{}
		for _, layer := range wanted {
			before := page.Total
			if err := offerLayer(ctx, tx, &page, p, layer, filter); err != nil {
				return Blueprint{}, err
			}
			counts[layer] = page.Total - before
		}
		result := Blueprint{Page: page, Project: p.Name, LastScannedAt: p.LastScannedAt}
		if filter.Summary {
			result.Items, result.Counts = []Item{}, counts
		}
		return result, nil
	}))
}

// pathPrefix is how the absolute paths at or under path begin, once a slash is added to them. Only a map's is stored absolute.
func pathPrefix(root, path string) string {
	switch {
	case path == "":
		return "/"
	case filepath.IsAbs(path):
		path = resolved(path)
	default:
		path = filepath.Join(root, path)
	}
	return strings.TrimSuffix(path, "/") + "/"
}

// offerLayer decodes one source at a time, and only those that the page or the query needs.
func offerLayer(ctx context.Context, tx *sql.Tx, page *Page[Item], p Project, layer string, filter BlueprintFilter) error {
	type row struct {
		id, firstItem int64
		mapKey, path  string
		count         int
	}
	rows, err := sqlite.All(ctx, tx, func(r *row) []any { return []any{&r.id, &r.mapKey, &r.path, &r.firstItem, &r.count} },
		fmt.Sprintf(`SELECT id, map_key, path, first_item, %[1]s FROM sources WHERE project_id = ?1 AND %[1]s > 0
			AND instr(iif(map_key = '', ?2 || '/', '') || path || '/', ?3) = 1 ORDER BY map_key, path`, layer),
		p.ID, p.RootPath, pathPrefix(p.RootPath, filter.SourcePath))
	if err != nil {
		return err
	}
	content, err := tx.PrepareContext(ctx, selectContent)
	if err != nil {
		return err
	}
	text := strings.ToLower(filter.Query)
	for _, r := range rows {
		everyItem := containsFolded(text, r.path)
		if everyItem && (page.Total+r.count <= page.Offset || len(page.Items) == page.Limit) {
			page.Total += r.count
			continue
		}
		s := &source{File: scan.File{Path: r.path}, mapKey: r.mapKey, firstItem: r.firstItem}
		if err := content.QueryRow(r.id).Scan(s); err != nil {
			return err
		}
		for index, in := range s.items() {
			if in == layer && (everyItem || s.mentions(index, layer, text)) {
				page.offer(func() Item { return s.item(index, layer) })
			}
		}
	}
	return nil
}
