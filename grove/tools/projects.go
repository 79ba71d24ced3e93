package tools

import (
	"context"
	"encoding/json"
	"fmt"

	"agent-intercom/grove"
	"agent-intercom/internal/mcptool"
)

// project is a name or an id. An id may come as a number.
type project string

func (p *project) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, new(uint64)) == nil && string(data) != "null" {
		*p = project(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(p))
}

type pageArgs struct {
	Limit  *int `json:"limit,omitempty" jsonschema:"Default 50, max 200" min:"1"`
	Offset int  `json:"offset,omitempty" min:"0"`
}

func (p pageArgs) paging() grove.Paging {
	if p.Limit == nil {
		return grove.Paging{Limit: grove.DefaultLimit, Offset: p.Offset}
	}
	return grove.Paging{Limit: *p.Limit, Offset: p.Offset}
}

type projectArgs struct {
	Project project `json:"project,omitempty" jsonschema:"Name or id. Default, except for notes: the current folder's"`
}

func (t *toolbox) addProjectTools() {
	add(t, "grove_status", mcptool.Reads, "Grove's version, data directory and number of projects.",
		func(ctx context.Context, s *grove.Store, _ struct{}) (grove.Status, error) { return s.Status(ctx) })

	type createArgs struct {
		Name     string   `json:"name" jsonschema:"Letters, digits and ._-"`
		RootPath string   `json:"root_path" jsonschema:"The codebase's folder"`
		Exclude  []string `json:"exclude,omitempty" jsonschema:"Globs that scans skip, as in .gitignore"`
	}
	add(t, "grove_project_create", mcptool.Adds, "Register a codebase, once. Then call grove_scan.",
		func(ctx context.Context, s *grove.Store, in createArgs) (grove.Project, error) {
			return s.CreateProject(ctx, in.Name, in.RootPath, in.Exclude)
		})

	add(t, "grove_project_list", mcptool.Reads, "List the projects and their roots.",
		func(ctx context.Context, s *grove.Store, in pageArgs) (*grove.Page[grove.Project], error) {
			page, err := s.Projects(ctx, in.paging())
			fitPage(mcptool.Limit(ctx), &page, &page)
			return &page, err
		})

	add(t, "grove_project_get", mcptool.Reads, "A project's last scan, caps hit, and counts of items, findings and work.",
		func(ctx context.Context, s *grove.Store, in projectArgs) (grove.ProjectDetail, error) {
			return s.Project(ctx, string(in.Project))
		})

	add(t, "grove_recommend_next", mcptool.Reads, "Suggest one next step: a confirmed gap that has no work item, else ready work, else cards to judge.",
		func(ctx context.Context, s *grove.Store, in projectArgs) (grove.Recommendation, error) {
			result, err := s.Recommend(ctx, string(in.Project))
			fitWork(mcptool.Limit(ctx)/2, result.WorkItem)
			return result, err
		})
}

func (t *toolbox) addScanTools() {
	type scanArgs struct {
		Project    project  `json:"project,omitempty"`
		MaxFiles   *int     `json:"max_files,omitempty" jsonschema:"Default 4000" min:"1"`
		MaxSeconds *float64 `json:"max_seconds,omitempty" jsonschema:"Default 8"`
		Exclude    []string `json:"exclude,omitempty" jsonschema:"Replaces the project's exclude globs from now on"`
		Fresh      bool     `json:"fresh,omitempty" unlisted:"true"`
	}
	add(t, "grove_scan", mcptool.Adds, "Read a project's docs, code (Go, Python, Rust, TS/JS) and tests, and update its blueprint and findings. "+
		"Call it after any change; it reads only changed files.",
		func(ctx context.Context, s *grove.Store, in scanArgs) (grove.ScanResult, error) {
			progress := func(done, total int) { mcptool.Progress(ctx, fmt.Sprintf("%d of %d files", done, total)) }
			result, err := s.Scan(ctx, string(in.Project), grove.ScanOptions{MaxFiles: in.MaxFiles, MaxSeconds: in.MaxSeconds, Exclude: in.Exclude, Fresh: in.Fresh, Progress: progress})
			fitScan(mcptool.Limit(ctx), &result)
			return result, err
		})

	type blueprintArgs struct {
		Project    project `json:"project,omitempty"`
		Layer      string  `json:"layer,omitempty" enum:"declared,actual,tests"`
		Query      string  `json:"query,omitempty" jsonschema:"Part of a title, body or path, in any case"`
		SourcePath string  `json:"source_path,omitempty" jsonschema:"A file or folder"`
		Summary    bool    `json:"summary,omitempty" jsonschema:"Only counts per layer"`
		pageArgs
	}
	add(t, "grove_blueprint_get", mcptool.Reads, "List what the last scan found, with file and line: sentences of the docs (declared), "+
		"modules and symbols (actual), tests.",
		func(ctx context.Context, s *grove.Store, in blueprintArgs) (grove.Blueprint, error) {
			filter := grove.BlueprintFilter{Layer: in.Layer, Query: in.Query, SourcePath: in.SourcePath, Summary: in.Summary}
			result, err := s.Blueprint(ctx, string(in.Project), filter, in.paging())
			fitPage(mcptool.Limit(ctx), &result, &result.Page)
			return result, err
		})

	type gapsArgs struct {
		Project project `json:"project,omitempty"`
		Kind    string  `json:"kind,omitempty" enum:"declared_untested,declared_unseen,actual_undocumented,map_untested"`
		Verdict string  `json:"verdict,omitempty" jsonschema:"unchecked, or one of grove_judge's"`
		Query   string  `json:"query,omitempty" jsonschema:"Part of a summary, in any case"`
		pageArgs
	}
	add(t, "grove_gaps", mcptool.Reads, "List confirmed gaps between docs, code and tests, then unchecked findings "+
		"(only questions, for grove_judge). Ids last across scans.",
		func(ctx context.Context, s *grove.Store, in gapsArgs) (grove.Gaps, error) {
			result, err := s.Gaps(ctx, string(in.Project), grove.GapFilter{Kind: in.Kind, Verdict: in.Verdict, Query: in.Query}, in.paging())
			fitPage(mcptool.Limit(ctx), &result, &result.Page)
			return result, err
		})

	type ingestArgs struct {
		Project project `json:"project,omitempty"`
		Path    string  `json:"path" jsonschema:"A Markdown file"`
		Author  string  `json:"author,omitempty"`
	}
	add(t, "grove_ingest_map", mcptool.Adds, "Store an architecture map as a note. Its blocks labelled documented, observed-in-code or untested "+
		"become blueprint items and findings, replacing those of its last ingest.",
		func(ctx context.Context, s *grove.Store, in ingestArgs) (grove.Ingested, error) {
			return s.IngestMap(ctx, string(in.Project), in.Path, t.author(ctx, in.Author))
		})
}
