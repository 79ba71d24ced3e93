package main

import (
	"context"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

func init() {
	root.AddCommand(shellCommand(&cobra.Command{
		Use:   "cancel ID [TEXT...]",
		Short: "Cancel an open task or question, whoever sent it",
		Long: `Cancel the open task or question with this ID, as history and inbox show it. Its
receiver is told, with the TEXT as the reason, and so is its sender if that is
not you. For every member's copy of a team's task, put all- before any copy's
ID. For a job, there is "jobs cancel".`,
		Example: "  agent-intercom cancel mjv1k3x0-4f 'We no longer need it'",
		Args:    takes(1, -1),
	}, func(_ context.Context, s *shell, args []string) error {
		text, err := messageText(args[1:])
		if err != nil {
			return err
		}
		if args[0] == "" { // An unset variable must not cancel whatever is open.
			return usageError(s.cmd, "the ID is empty")
		}
		return s.cancel(intercom.Selector{ID: args[0]}, text)
	}))
}

func (s *shell) cancel(selector intercom.Selector, text string) error {
	receipts, err := s.Session.Cancel(selector, text)
	if err != nil {
		return err
	}
	return s.printSent(view.SentOf("", view.Whole, receipts...))
}
