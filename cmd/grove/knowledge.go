package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"agent-intercom/grove"
)

func (a *app) knowledge() *cobra.Command {
	var (
		draft              grove.Draft
		file, project      string
		revision, fromLine int
		write, get         *cobra.Command
	)
	write = a.command("write [NAME]", "Add a revision of a note; NAME is a project, or - for the workspace", func(c call) (_ any, err error) {
		draft.Project, draft.Author, draft.IfRevision = cmp.Or(c.args[0], grove.Current), caller(draft.Author).Name, ifGiven(write, "if-revision", revision)
		if draft.Body, err = readInput(file); err != nil {
			return nil, err
		}
		return c.store.WriteNote(c, draft)
	})
	write.Flags().IntVar(&revision, "if-revision", 0, "refuse the write unless this is still the latest revision; 0 for a new note")
	requiredFlag(write, &draft.Key, "key", "the note's lasting name")
	requiredFlag(write, &draft.Title, "title", "the note's title")
	requiredFlag(write, &file, "file", "the file that holds the text, or - for standard input")

	get = a.command("get KEY", "Show a note", func(c call) (any, error) {
		note, err := c.store.Note(c, project, c.args[0], ifGiven(get, "revision", revision))
		if err != nil {
			return nil, err
		}
		note.Body, err = textFrom(note.Body, fromLine)
		return note, err
	})
	get.Flags().StringVar(&project, "project", "", "the note's project (default: the workspace, else the only one with that key)")
	get.Flags().IntVar(&revision, "revision", 0, "the revision (default: the latest)")
	get.Flags().IntVar(&fromLine, "from-line", 0, "the first line to show")
	get.Flags().Bool("full", false, "changes nothing: a note is always printed whole")

	remove := a.command("remove KEY", "Remove every revision of a note, and what it seeded if it is a map",
		func(c call) (any, error) { return c.store.RemoveNote(c, project, c.args[0]) })
	remove.Flags().StringVar(&project, "project", "", "the note's project (default: the workspace)")

	return group("knowledge", "Write, read and remove notes", authorFlag(write, &draft.Author), get, remove)
}

// readInput reads a file, or standard input for "-".
func readInput(file string) (string, error) {
	if file == "-" {
		return grove.ReadText("standard input", os.Stdin)
	}
	return grove.ReadFile(file)
}

func textFrom(text string, line int) (string, error) {
	starts, err := grove.LineStarts(text, line)
	if err != nil {
		return "", err
	}
	return text[starts[0]:], nil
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
