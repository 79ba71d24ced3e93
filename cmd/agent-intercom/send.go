package main

import (
	"context"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/inert"
)

func init() {
	var draft draftFlags
	cmd := shellCommand(&cobra.Command{
		Use:   "send TO TEXT...",
		Short: "Send a message or a task",
		Long: `Send a message to a peer's name or id, or to @team. A TEXT of - is read from
standard input. The message is on disk when the command ends, and an offline
peer gets it when it returns.`,
		Example: `  agent-intercom send worker 'Please rebase first'
  agent-intercom send --kind task worker 'Make the tests pass'
  git diff | agent-intercom send --as ci @reviewers -`,
		Args: takes(2, -1),
	}, func(_ context.Context, s *shell, args []string) error {
		message, err := draft.complete(args)
		if err != nil {
			return err
		}
		receipts, err := s.Session.Send(message)
		if err != nil {
			return err
		}
		sent := view.SentOf(message.To, view.Whole, receipts...)
		if message.Kind == intercom.Task && len(receipts) > 1 {
			defer s.note("Each member has a copy. `%s %s` cancels them all.", s.command("cancel"), sent.MessageID)
		}
		return s.printSent(sent)
	})
	draft.addTo(cmd)
	root.AddCommand(cmd)
}

// printSent gives each recipient a line: the message's id, who it is for, and what it will do there.
func (s *shell) printSent(sent view.Sent) error {
	return s.print(sent, func() (text string) {
		if sent.Recipients == nil {
			sent.Recipients = []view.Recipient{{Name: sent.To, MessageID: sent.MessageID, Outcome: sent.Outcome}}
		}
		gap := "\t"
		if s.Width > 0 {
			gap = "  "
		}
		for _, r := range sent.Recipients {
			text += s.Paint(show.Dim, r.MessageID) + gap + s.Paint(show.Cyan, inert.Line(r.Name)) + gap + s.Delivery(r.Outcome) + "\n"
		}
		return text
	})
}
