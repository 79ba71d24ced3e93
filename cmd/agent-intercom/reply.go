package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

func init() {
	var selector intercom.Selector
	var status intercom.Status
	cmd := shellCommand(&cobra.Command{
		Use:   "reply [ID] TEXT",
		Short: "Answer a question or a message, or end a task",
		Long: `Answer the message with this ID, as inbox shows it. Without one, put the TEXT in
quotes: it answers the only open question that you have read or, with --status,
ends the only such task. A TEXT of - is read from standard input.`,
		Example: `  agent-intercom reply 'Use the staging database'
  agent-intercom reply mjv1k3x0-4f 'Yes'
  agent-intercom reply --status completed --to worker 'The key is in place'`,
		Args: takes(1, -1),
	}, func(_ context.Context, s *shell, args []string) error {
		// Words are never guessed to be the text, or a mistyped ID would go to the wrong peer as part of it.
		_, err := s.Session.AnyMessage(args[0])
		noID := intercom.IsUnknownMessage(err)
		switch {
		case err != nil && !noID:
			return err
		case noID && len(args) > 1:
			return fmt.Errorf("%s. Without an ID, put the text in quotes", intercom.Explain(err, show.Remedy))
		case noID && status == intercom.Cancelled && selector.Party == "": // The one word may be a mistyped ID.
			return usageError(s.cmd, "to cancel, give the ID of a message that exists, or the receiver with --to")
		case !noID && len(args) == 1 && status != intercom.Cancelled:
			return usageError(s.cmd, "that is a message's ID; give the TEXT after it")
		case !noID:
			selector.ID, args = args[0], args[1:]
		}
		text, err := messageText(args)
		if err != nil {
			return err
		}
		if status == intercom.Cancelled {
			return s.cancel(selector, text)
		}
		receipt, err := s.Session.Reply(selector, text, status)
		if err != nil {
			return err
		}
		return s.printSent(view.SentOf("", view.Whole, receipt))
	})
	choiceFlag(cmd, &status, "status", "end a task with a `status`", "completed", "failed", "cancelled")
	choiceFlag(cmd, &selector.Which, "which", "choose `one` of a peer's questions", "oldest", "latest")
	cmd.Flags().StringVar(&selector.Party, "to", "", "choose by the `peer` that asked")
	cmd.Flags().StringVar(&selector.Team, "team", "", "choose by `team`")
	completeFlag(cmd, "to", anyPeer())
	completeFlag(cmd, "team", teamNames(""))
	root.AddCommand(cmd)
}
