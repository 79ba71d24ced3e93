package main

import (
	"github.com/spf13/cobra"

	"agent-intercom/grove"
)

func (a *app) project() *cobra.Command {
	var (
		root    string
		exclude []string
		paging  grove.Paging
		force   bool
	)
	create := a.command("create NAME", "Register a codebase", func(c call) (any, error) { return c.store.CreateProject(c, c.args[0], root, exclude) })
	requiredFlag(create, &root, "root", "the codebase's folder")
	create.Flags().StringArrayVar(&exclude, "exclude", nil, "a glob that scans skip, as in .gitignore; may be repeated")

	move := a.command("move NAME", "Record that a project's folder has moved", func(c call) (any, error) { return c.store.MoveProject(c, c.args[0], root) })
	requiredFlag(move, &root, "root", "the folder's new path")

	remove := a.command("remove NAME", "Forget a project; its folder is not touched", func(c call) (any, error) { return c.store.RemoveProject(c, c.args[0], force) })
	remove.Flags().BoolVar(&force, "force", false, "remove its notes, work items and verdicts too")

	return group("project", "Create, list, rename and remove projects", create,
		pagingFlags(a.command("list", "List the projects", func(c call) (any, error) { return c.store.Projects(c, paging) }), &paging),
		a.command("get [NAME]", "Show a project and its counts", func(c call) (any, error) { return c.store.Project(c, c.args[0]) }),
		a.command("rename NAME NEW_NAME", "Rename a project", func(c call) (any, error) { return c.store.RenameProject(c, c.args[0], c.args[1]) }),
		move, remove)
}

func (a *app) export() *cobra.Command {
	var blueprint bool
	export := a.command("export [NAME]", "Write everything, or one project, as Markdown; --text prints just the document",
		func(c call) (any, error) { return c.store.Export(c, c.args[0], blueprint) })
	export.Flags().BoolVar(&blueprint, "blueprint", false, "include every blueprint item")
	return export
}
