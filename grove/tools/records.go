package tools

import (
	"cmp"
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

// noteLines is a note whose Body may be only the lines that fit.
type noteLines struct {
	grove.Note
	cursor
}

func (t *toolbox) addKnowledgeTools() {
	type writeArgs struct {
		Key        string  `json:"key" jsonschema:"Lower-case letters, digits and ._-"`
		Title      string  `json:"title"`
		Body       string  `json:"body"`
		Project    project `json:"project,omitempty" jsonschema:"Omit for a workspace note; . is the current folder's"`
		IfRevision *int    `json:"if_revision,omitempty" jsonschema:"Refuse if this is not the latest; 0 for a new note"`
		Author     string  `json:"author,omitempty"`
	}
	add(t, "grove_knowledge_write", mcptool.Adds, "Save a decision, convention or lesson for later sessions. Writing a key again adds a revision; old ones stay.",
		func(ctx context.Context, s *grove.Store, in writeArgs) (*noteLines, error) {
			note, err := s.WriteNote(ctx, grove.Draft{
				Project: string(in.Project), Key: in.Key, Title: in.Title, Body: in.Body, IfRevision: in.IfRevision,
				Author: t.author(ctx, in.Author),
			})
			if err != nil {
				return nil, err
			}
			result := &noteLines{Note: note}
			return result, fitLines(echoLimit, result, &result.Body, &result.cursor, 1, "grove_knowledge_get")
		})

	type getArgs struct {
		Key      string  `json:"key"`
		Project  project `json:"project,omitempty" jsonschema:"If omitted, the workspace's note, else the only one"`
		Revision *int    `json:"revision,omitempty" jsonschema:"Default: the latest" min:"1"`
		FromLine int     `json:"from_line,omitempty" jsonschema:"The next_line of a cut result" min:"1"`
		Full     bool    `json:"full,omitempty" unlisted:"true"`
	}
	add(t, "grove_knowledge_get", mcptool.Reads, "Read a note or an ingested map.",
		func(ctx context.Context, s *grove.Store, in getArgs) (*noteLines, error) {
			note, err := s.Note(ctx, string(in.Project), in.Key, in.Revision)
			if err != nil {
				return nil, err
			}
			result := &noteLines{Note: note}
			return result, fitLines(mcptool.Limit(ctx), result, &result.Body, &result.cursor, in.FromLine, fmt.Sprintf("grove_knowledge_get revision=%d", note.Revision))
		})

	type searchArgs struct {
		Query   string  `json:"query,omitempty" jsonschema:"Words or a question; word* is a prefix. Omit to list notes"`
		Project project `json:"project,omitempty" jsonschema:"Only this project's notes"`
		pageArgs
	}
	add(t, "grove_knowledge_search", mcptool.Reads, "Search notes and maps; do so before work. Returns those with all the words, "+
		"else the best with some.",
		func(ctx context.Context, s *grove.Store, in searchArgs) (grove.Hits, error) {
			result, err := s.Search(ctx, string(in.Project), in.Query, in.paging())
			fitPage(mcptool.Limit(ctx), &result, &result.Page)
			return result, err
		})
}

func (t *toolbox) addWorkTools() {
	type createArgs struct {
		Project  project `json:"project,omitempty"`
		Title    string  `json:"title"`
		Plan     string  `json:"plan,omitempty" jsonschema:"Write finding:ID to claim a finding"`
		IssueURL string  `json:"issue_url,omitempty" jsonschema:"Never fetched"`
		Priority int     `json:"priority,omitempty" jsonschema:"Highest first; default 0"`
		WaitsFor []int64 `json:"waits_for,omitempty" jsonschema:"Items that must be done first"`
		Author   string  `json:"author,omitempty"`
	}
	add(t, "grove_work_create", mcptool.Adds, "Record a work item, in status ready.",
		func(ctx context.Context, s *grove.Store, in createArgs) (grove.WorkItem, error) {
			item, err := s.CreateWork(ctx, grove.NewWork{
				Project: string(in.Project), Title: in.Title, Plan: in.Plan, IssueURL: in.IssueURL,
				Priority: in.Priority, WaitsFor: in.WaitsFor, Author: t.author(ctx, in.Author),
			})
			fitWork(echoLimit, &item)
			return item, err
		})

	type listArgs struct {
		Project project `json:"project,omitempty"`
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
			if in.Part == "" && in.FromLine == 0 {
				item, err := s.Work(ctx, in.ID)
				fitWork(mcptool.Limit(ctx), &item)
				return item, err
			}
			text, err := s.WorkPart(ctx, in.ID, in.Part)
			if err != nil {
				return nil, err
			}
			result := &workLines{WorkText: text}
			return result, fitLines(mcptool.Limit(ctx), result, &result.Text, &result.cursor, in.FromLine, "grove_work_get part="+in.Part)
		})

	add(t, "grove_work_update", mcptool.Adds, "Update a work item, or take the next ready one. Each field replaces what is stored, but note only adds. "+
		"Whoever sets in_progress holds the item, and others cannot change it.", t.updateWork)
}

// workLines is the lines that fit of one of a work item's texts.
type workLines struct {
	grove.WorkText
	cursor
}

type updateArgs struct {
	ID         int64   `json:"id,omitempty"`
	Next       bool    `json:"next,omitempty" jsonschema:"In place of id: take the project's next ready item"`
	Project    project `json:"project,omitempty"`
	Status     *string `json:"status,omitempty" enum:"ready,in_progress,review,done,blocked"`
	Title      *string `json:"title,omitempty"`
	Plan       *string `json:"plan,omitempty"`
	Notes      *string `json:"notes,omitempty"`
	Note       string  `json:"note,omitempty"`
	Priority   *int    `json:"priority,omitempty"`
	WaitsFor   []int64 `json:"waits_for,omitempty"`
	IfRevision *int    `json:"if_revision,omitempty" jsonschema:"Refuse if the item has changed since"`
	Force      bool    `json:"force,omitempty" unlisted:"true"`
	Author     string  `json:"author,omitempty"`
}

func (in updateArgs) check() error {
	changesMore := cmp.Or(in.Title, in.Plan, in.Notes) != nil || cmp.Or(in.Priority, in.IfRevision) != nil || in.WaitsFor != nil ||
		in.Status != nil && *in.Status != "in_progress"
	switch {
	case in.Next == (in.ID != 0):
		return &grove.Error{Code: grove.Invalid, Message: "give either id or next=true"}
	case in.Next && changesMore:
		return &grove.Error{Code: grove.Invalid, Message: "next only takes an item; change it in a second call, by its id"}
	}
	return nil
}

func (t *toolbox) updateWork(ctx context.Context, s *grove.Store, in updateArgs) (item grove.WorkItem, err error) {
	if err := in.check(); err != nil {
		return item, err
	}
	by, err := t.caller(ctx, s, in.Author)
	if err != nil {
		return item, err
	}
	if in.Next { // The caller has not seen this item, so it gets all that fits.
		item, err = s.TakeNextWork(ctx, string(in.Project), by, in.Note)
		fitWork(mcptool.Limit(ctx), &item)
		return item, err
	}
	item, err = s.UpdateWork(ctx, grove.WorkChange{
		ID: in.ID, Status: in.Status, Title: in.Title, Plan: in.Plan, Notes: in.Notes, Note: in.Note,
		Priority: in.Priority, WaitsFor: in.WaitsFor, By: by, IfRevision: in.IfRevision, Force: in.Force,
	})
	fitWork(echoLimit, &item)
	return item, err
}
