package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"agent-intercom/grove"
)

const statuses = "ready, in_progress, review, done or blocked"

func (a *app) work() *cobra.Command {
	var (
		item   grove.NewWork
		status string
		paging grove.Paging
	)
	create := a.command("create NAME", "Record a work item", func(c call) (any, error) {
		item.Project = c.args[0]
		return c.store.CreateWork(c, item)
	})
	requiredFlag(create, &item.Title, "title", "what is to be done")
	create.Flags().StringVar(&item.IssueURL, "issue", "", "a URL, kept as text and never fetched")
	create.Flags().StringVar(&item.Plan, "plan", "", "how; write finding:ID to claim a finding")

	list := a.command("list NAME", "List a project's work items", func(c call) (any, error) { return c.store.WorkItems(c, c.args[0], status, paging) })
	list.Flags().StringVar(&status, "status", "", statuses)

	return group("work", "Track work items", authorFlag(create, &item.Author), pagingFlags(list, &paging),
		a.command("get ID", "Show a work item and its history", withID(func(c call, id int64) (any, error) { return c.store.Work(c, id) })),
		a.workUpdate(),
		a.command("remove ID", "Remove a work item and its history", withID(func(c call, id int64) (any, error) { return c.store.RemoveWork(c, id) })))
}

func (a *app) workUpdate() (update *cobra.Command) {
	var status, title, plan, notes, note, author string
	update = a.command("update ID", "Change a work item", withID(func(c call, id int64) (any, error) {
		return c.store.UpdateWork(c, grove.WorkChange{
			ID: id, Note: note, Author: author,
			Status: ifGiven(update, "status", status), Title: ifGiven(update, "title", title),
			Plan: ifGiven(update, "plan", plan), Notes: ifGiven(update, "notes", notes),
		})
	}))
	flags := update.Flags()
	flags.StringVar(&status, "status", "", statuses)
	flags.StringVar(&title, "title", "", "replace the title")
	flags.StringVar(&plan, "plan", "", "replace the plan")
	flags.StringVar(&notes, "notes", "", "replace the notes")
	flags.StringVar(&note, "note", "", "add a line to the history")
	return authorFlag(update, &author)
}

func withID(run func(call, int64) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		id, err := strconv.ParseInt(c.args[0], 10, 64)
		if err != nil {
			return nil, invalid("a work item's id is a number, not %.60q", c.args[0])
		}
		return run(c, id)
	}
}
