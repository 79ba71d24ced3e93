package main

import (
	"os"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/grove/session"
	"agent-intercom/grove"
)

// caller is who runs a command. author is the value of its flag.
func caller(author string) grove.Caller {
	who, ok := session.Caller()
	if !ok {
		who.Name = os.Getenv("USER")
	}
	return who.Named(author)
}

func authorFlag(command *cobra.Command, author *string) *cobra.Command {
	command.Flags().StringVar(author, "author", "", "who to credit (default $GROVE_AUTHOR, the session's intercom address, or $USER)")
	return command
}
