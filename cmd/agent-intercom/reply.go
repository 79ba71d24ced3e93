package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
)

func init() {
	var reply tools.ReplyArgs
	cmd := shellCommand(&cobra.Command{
		Use:   "reply [ID] TEXT",
		Short: "Answer a question or a message, or end a task",
		Long: `Answer the message with this ID, as inbox shows it. Without one, put the TEXT in
quotes: it answers the only open question or, with --status, the only open task.
A TEXT of - is read from standard input.`,
		Example: `  agent-intercom reply 'Use the staging database'
  agent-intercom reply mjv1k3x0-4f 'Yes'
  agent-intercom reply --status completed --to worker 'The key is in place'`,
		Args: takes(1, -1),
	}, func(ctx context.Context, s *shell, args []string) (err error) {
		// Words are never guessed to be the text, or a mistyped ID would go to the wrong peer as part of it.
		_, err = s.Session.AnyMessage(args[0])
		_, noID := errors.AsType[*intercom.Refusal](err)
		switch {
		case err != nil && !noID:
			return err
		case noID && len(args) > 1:
			return fmt.Errorf("%w. Without an ID, put the text in quotes", err)
		case !noID && len(args) == 1:
			return usageError(s.cmd, "that is a message's ID; give the TEXT after it")
		case !noID:
			reply.ContextID, args = args[0], args[1:]
		}
		if reply.Message, err = messageText(args); err != nil {
			return err
		}
		sent, err := s.Reply(ctx, reply)
		if err != nil {
			return err
		}
		return s.printSent(sent)
	})
	choiceFlag(cmd, &reply.Status, "status", "end a task, with the `status`", "completed", "failed")
	choiceFlag(cmd, &reply.Which, "which", "choose `one` of a peer's questions", "oldest", "latest")
	cmd.Flags().StringVar(&reply.To, "to", "", "choose by the `peer` that asked")
	cmd.Flags().StringVar(&reply.Team, "team", "", "choose by `team`")
	completeFlag(cmd, "to", anyPeer())
	completeFlag(cmd, "team", teamNames(""))
	root.AddCommand(cmd)
}
