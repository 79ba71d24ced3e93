package main

import (
	"slices"

	"github.com/spf13/cobra"
)

// arrangeHelp runs once every command has been added.
func arrangeHelp() {
	root.Long = root.Short + `.

Exit status: 0 done, 1 refused or failed, 2 wrong usage, 4 no answer yet.
Those of a job are in run --help.`
	root.Example = `  agent-intercom grok --name worker
  agent-intercom ask worker 'What does this project do?'
  agent-intercom top`
	root.InitDefaultCompletionCmd()
	group("Mail:", "list", "send", "ask", "reply", "cancel", "inbox", "history", "team", "top")
	group("Sessions:", "grok", "claude", "attach", "stop", "claims")
	group("Machines:", "hub", "link", "unlink")
	group("Grok:", "run", "jobs", "sandbox", "grant")
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// For a shell that it does not know, cobra would print the help for `source` to run.
		completion.Args, completion.RunE = noCommand, root.RunE
	}
}

func group(title string, names ...string) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range root.Commands() {
		if slices.Contains(names, cmd.Name()) {
			cmd.GroupID = title
		}
	}
}
