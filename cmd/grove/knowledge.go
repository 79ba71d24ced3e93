package main

import (
	"os"

	"github.com/spf13/cobra"

	"agent-intercom/grove"
)

func (a *app) knowledge() *cobra.Command {
	var (
		draft         grove.Draft
		file, project string
		revision      int
		get           *cobra.Command
	)
	write := a.command("write NAME", "Add a revision of a note; NAME is a project, or - for the workspace", func(c call) (_ any, err error) {
		if draft.Project = c.args[0]; file == "-" {
			draft.Body, err = grove.ReadText("standard input", os.Stdin)
		} else {
			draft.Body, err = grove.ReadFile(file)
		}
		if err != nil {
			return nil, err
		}
		return c.store.WriteNote(c, draft)
	})
	requiredFlag(write, &draft.Key, "key", "the note's lasting name")
	requiredFlag(write, &draft.Title, "title", "the note's title")
	requiredFlag(write, &file, "file", "the file that holds the text, or - for standard input")

	get = a.command("get KEY", "Show a note", func(c call) (any, error) {
		return c.store.Note(c, project, c.args[0], ifGiven(get, "revision", revision))
	})
	get.Flags().StringVar(&project, "project", "", "the note's project (default: the workspace, else the only one with that key)")
	get.Flags().IntVar(&revision, "revision", 0, "the revision (default: the latest)")
	get.Flags().Bool("full", false, "changes nothing: a note is always printed whole")

	remove := a.command("remove KEY", "Remove every revision of a note, and what it seeded if it is a map",
		func(c call) (any, error) { return c.store.RemoveNote(c, project, c.args[0]) })
	remove.Flags().StringVar(&project, "project", "", "the note's project (default: the workspace)")

	return group("knowledge", "Write, read and remove notes", authorFlag(write, &draft.Author), get, remove)
}

func (a *app) search() *cobra.Command {
	var (
		project string
		paging  grove.Paging
	)
	command := a.command("search [QUERY]", "Search the notes, or list them", func(c call) (any, error) { return c.store.Search(c, project, c.args[0], paging) })
	command.Flags().StringVar(&project, "project", "", "only this project's notes, or - for the workspace's")
	return pagingFlags(command, &paging)
}
