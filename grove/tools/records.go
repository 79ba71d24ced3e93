package tools

import (
	"context"
	"fmt"

	"agent-intercom/grove"
	"agent-intercom/internal/mcptool"
)

// The sizes in bytes that a record is cut to where a long one would only cost tokens.
const (
	echoLimit   = 4000 // in the answer to a write
	listedLimit = 2000
)

// noteStretch is a note whose Body may be only the lines that fit.
type noteStretch struct {
	grove.Note
	cursor
}

func (t *toolbox) addKnowledgeTools() {
	type writeArgs struct {
		Key     string  `json:"key" jsonschema:"Lower-case letters, digits and ._-"`
		Title   string  `json:"title"`
		Body    string  `json:"body"`
		Project project `json:"project,omitempty" jsonschema:"Omit for a workspace note"`
		Author  string  `json:"author,omitempty"`
	}
	add(t, "grove_knowledge_write", mcptool.Adds, "Save a decision, convention or lesson for later sessions. Writing a key again adds a revision; old ones stay.",
		func(ctx context.Context, s *grove.Store, in writeArgs) (*noteStretch, error) {
			note, err := s.WriteNote(ctx, grove.Draft{Project: string(in.Project), Key: in.Key, Title: in.Title, Body: in.Body, Author: author(ctx, in.Author)})
			if err != nil {
				return nil, err
			}
			result := &noteStretch{Note: note}
			return result, fitLines(echoLimit, result, &result.Body, &result.cursor, 1, "grove_knowledge_get")
		})

	type getArgs struct {
		Key      string  `json:"key"`
		Project  project `json:"project,omitempty" jsonschema:"If omitted, the workspace's note, else the only one"`
		Revision *int    `json:"revision,omitempty" jsonschema:"Default: the latest" min:"1"`
		FromLine int     `json:"from_line,omitempty" jsonschema:"The next_line of a cut result" min:"1"`
		Full     bool    `json:"full,omitempty" jsonschema:"No effect"`
	}
	add(t, "grove_knowledge_get", mcptool.Reads, "Read a note or an ingested map.",
		func(ctx context.Context, s *grove.Store, in getArgs) (*noteStretch, error) {
			note, err := s.Note(ctx, string(in.Project), in.Key, in.Revision)
			if err != nil {
				return nil, err
			}
			result := &noteStretch{Note: note}
			return result, fitLines(mcptool.Limit(ctx), result, &result.Body, &result.cursor, in.FromLine, fmt.Sprintf("grove_knowledge_get revision=%d", note.Revision))
		})

	type searchArgs struct {
		Query   string  `json:"query,omitempty" jsonschema:"Words or a question; word* is a prefix. Omit to list notes"`
		Project project `json:"project,omitempty" jsonschema:"Only this project's notes"`
		pageArgs
	}
	add(t, "grove_knowledge_search", mcptool.Reads, "Search the notes and maps; do so before starting work. Returns notes with all the words, "+
		"or else the best partial matches (match=partial).",
		func(ctx context.Context, s *grove.Store, in searchArgs) (grove.Hits, error) {
			result, err := s.Search(ctx, string(in.Project), in.Query, in.paging())
			fitPage(mcptool.Limit(ctx), &result, &result.Page)
			return result, err
		})
}

func (t *toolbox) addWorkTools() {
	type createArgs struct {
		Project  project `json:"project"`
		Title    string  `json:"title"`
		Plan     string  `json:"plan,omitempty" jsonschema:"Write finding:ID to claim a finding"`
		IssueURL string  `json:"issue_url,omitempty" jsonschema:"Stored as text, never fetched"`
		Author   string  `json:"author,omitempty"`
	}
	add(t, "grove_work_create", mcptool.Adds, "Record a work item, in status ready.",
		func(ctx context.Context, s *grove.Store, in createArgs) (grove.WorkItem, error) {
			item, err := s.CreateWork(ctx, grove.NewWork{Project: string(in.Project), Title: in.Title, Plan: in.Plan, IssueURL: in.IssueURL, Author: author(ctx, in.Author)})
			fitWork(echoLimit, &item)
			return item, err
		})

	type listArgs struct {
		Project project `json:"project"`
		Status  string  `json:"status,omitempty" enum:"ready,in_progress,review,done,blocked"`
		pageArgs
	}
	add(t, "grove_work_list", mcptool.Reads, "List a project's work items, oldest first.",
		func(ctx context.Context, s *grove.Store, in listArgs) (grove.WorkPage, error) {
			result, err := s.WorkItems(ctx, string(in.Project), in.Status, in.paging())
			for i := range result.Items {
				fitWork(listedLimit, &result.Items[i])
			}
			fitPage(mcptool.Limit(ctx), &result, &result.Page)
			return result, err
		})

	type getArgs struct {
		ID       int64  `json:"id"`
		Part     string `json:"part,omitempty" enum:"plan,notes,history" jsonschema:"Only this text. history includes replaced texts"`
		FromLine int    `json:"from_line,omitempty" jsonschema:"With part: the next_line of a cut result" min:"1"`
	}
	add(t, "grove_work_get", mcptool.Reads, "Read a work item with its plan, notes and history.",
		func(ctx context.Context, s *grove.Store, in getArgs) (any, error) {
			item, err := s.Work(ctx, in.ID)
			if err != nil || in.Part == "" && in.FromLine == 0 {
				fitWork(mcptool.Limit(ctx), &item)
				return item, err
			}
			return workPart(ctx, s, item, in.Part, in.FromLine)
		})

	type updateArgs struct {
		ID     int64   `json:"id"`
		Status *string `json:"status,omitempty" enum:"ready,in_progress,review,done,blocked"`
		Title  *string `json:"title,omitempty"`
		Plan   *string `json:"plan,omitempty"`
		Notes  *string `json:"notes,omitempty"`
		Note   string  `json:"note,omitempty" jsonschema:"Added to the history"`
		Author string  `json:"author,omitempty"`
	}
	add(t, "grove_work_update", mcptool.Adds, "Update a work item. status, title, plan and notes replace what is stored; note only adds.",
		func(ctx context.Context, s *grove.Store, in updateArgs) (grove.WorkItem, error) {
			in.Author = author(ctx, in.Author)
			item, err := s.UpdateWork(ctx, grove.WorkChange(in))
			fitWork(echoLimit, &item)
			return item, err
		})
}

// workStretch is the lines that fit of one of a work item's texts.
type workStretch struct {
	ID   int64  `json:"id"`
	Part string `json:"part"`
	Text string `json:"text"`
	cursor
}

func workPart(ctx context.Context, s *grove.Store, item grove.WorkItem, part string, fromLine int) (_ *workStretch, err error) {
	result := &workStretch{ID: item.ID, Part: part}
	switch part {
	case "plan":
		result.Text = item.Plan
	case "notes":
		result.Text = item.Notes
	case "history":
		result.Text, err = s.WorkLog(ctx, item.ID)
	default:
		err = &grove.Error{Code: grove.Invalid, Message: fmt.Sprintf("part must be one of plan, notes, history, not %.60q", part)}
	}
	if err != nil {
		return nil, err
	}
	return result, fitLines(mcptool.Limit(ctx), result, &result.Text, &result.cursor, fromLine, "grove_work_get part="+part)
}
