package main

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/grove"
)

const (
	statuses     = "ready, in_progress, review, done or blocked"
	priorityHelp = "the highest is taken first; may be negative"
)

func (a *app) work() *cobra.Command {
	var (
		status, author string
		paging         grove.Paging
	)
	list := a.command("list [NAME]", "List a project's work items", func(c call) (any, error) { return c.store.WorkItems(c, c.args[0], status, paging) })
	list.Flags().StringVar(&status, "status", "", statuses)

	next := a.command("next [NAME]", "Take the next work item that is ready",
		func(c call) (any, error) { return c.store.TakeNextWork(c, c.args[0], caller(author), "") })

	return group("work", "Track work items", a.workCreate(), pagingFlags(list, &paging), a.workGet(), a.workUpdate(), authorFlag(next, &author),
		a.command("remove ID", "Remove a work item and its history", withID(func(c call, id int64) (any, error) { return c.store.RemoveWork(c, id) })))
}

func (a *app) workCreate() *cobra.Command {
	var item grove.NewWork
	create := a.command("create [NAME]", "Record a work item", func(c call) (any, error) {
		item.Project, item.Author = c.args[0], caller(item.Author).Name
		return c.store.CreateWork(c, item)
	})
	requiredFlag(create, &item.Title, "title", "what is to be done")
	flags := create.Flags()
	flags.StringVar(&item.IssueURL, "issue", "", "a URL, kept as text and never fetched")
	flags.StringVar(&item.Plan, "plan", "", "how; write finding:ID to claim a finding")
	flags.IntVar(&item.Priority, "priority", 0, priorityHelp)
	flags.Int64SliceVar(&item.WaitsFor, "waits-for", nil, "the ids of items that must be done first")
	return authorFlag(create, &item.Author)
}

func (a *app) workGet() *cobra.Command {
	var (
		part     string
		fromLine int
	)
	get := a.command("get ID", "Show a work item and its history", withID(func(c call, id int64) (any, error) {
		if part == "" && fromLine == 0 {
			return c.store.Work(c, id)
		}
		result, err := c.store.WorkPart(c, id, part)
		if err != nil {
			return nil, err
		}
		result.Text, err = textFrom(result.Text, fromLine)
		return result, err
	}))
	get.Flags().StringVar(&part, "part", "", "only this text: plan, notes or history")
	get.Flags().IntVar(&fromLine, "from-line", 0, "with --part: the first line to show")
	return get
}

func (a *app) workUpdate() (update *cobra.Command) {
	var (
		change                                       grove.WorkChange
		status, title, plan, notes, waitsFor, author string
		priority, revision                           int
	)
	update = a.command("update ID", "Change a work item", withID(func(c call, id int64) (any, error) {
		change.ID, change.By = id, caller(author)
		change.Status, change.Title = ifGiven(update, "status", status), ifGiven(update, "title", title)
		change.Plan, change.Notes = ifGiven(update, "plan", plan), ifGiven(update, "notes", notes)
		change.Priority, change.IfRevision = ifGiven(update, "priority", priority), ifGiven(update, "if-revision", revision)
		if update.Flags().Changed("waits-for") {
			change.WaitsFor = []int64{}
		}
		for text := range strings.FieldsSeq(strings.ReplaceAll(waitsFor, ",", " ")) {
			other, err := parseID(text)
			if err != nil {
				return nil, err
			}
			change.WaitsFor = append(change.WaitsFor, other)
		}
		return c.store.UpdateWork(c, change)
	}))
	flags := update.Flags()
	flags.StringVar(&status, "status", "", statuses)
	flags.StringVar(&title, "title", "", "replace the title")
	flags.StringVar(&plan, "plan", "", "replace the plan")
	flags.StringVar(&notes, "notes", "", "replace the notes")
	flags.StringVar(&change.Note, "note", "", "add a line to the history")
	flags.IntVar(&priority, "priority", 0, priorityHelp)
	flags.Func("waits-for", "replace the `ids` of items that must be done first; '' clears them", func(ids string) error {
		waitsFor += "," + ids
		return nil
	})
	flags.IntVar(&revision, "if-revision", 0, "refuse the change unless this is still the item's revision")
	flags.BoolVar(&change.Force, "force", false, "change an item that another holds, or start one that still waits")
	return authorFlag(update, &author)
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, invalid("a work item's id is a number, not %.60q", text)
	}
	return id, nil
}

func withID(run func(call, int64) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		id, err := parseID(c.args[0])
		if err != nil {
			return nil, err
		}
		return run(c, id)
	}
}
