package main

import (
	"os"

	"github.com/spf13/cobra"

	"agent-intercom/grove"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// session returns the intercom session that this process runs under, as one of its servers or as a command in its shell.
func session() (grove.Caller, bool) {
	owner, ok := presence.Root(host.StateDir()).Enclosing()
	if !ok {
		return grove.Caller{}, false
	}
	return grove.Caller{Name: owner.Peer, Lock: string(owner.Box.Alive())}, true
}

// caller is who runs a command. author is the value of its flag.
func caller(author string) grove.Caller {
	who, ok := session()
	if !ok {
		who.Name = os.Getenv("USER")
	}
	return who.Named(author)
}

func authorFlag(command *cobra.Command, author *string) *cobra.Command {
	command.Flags().StringVar(author, "author", "", "who to credit (default $GROVE_AUTHOR, the session's intercom address, or $USER)")
	return command
}
