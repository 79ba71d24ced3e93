package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/inert"
)

func init() {
	var draft draftFlags
	var timeout time.Duration
	cmd := shellCommand(&cobra.Command{
		Use:   "ask TO TEXT...",
		Short: "Ask a peer, and print its answer",
		Long: `Ask a peer, and print its answer. A TEXT of - is read from standard input.
If the wait ends first the exit status is 4. The question stays open, and its
answer comes to your inbox.`,
		Example: "  agent-intercom ask worker 'Which test is failing?'\n  agent-intercom ask --timeout 10m reviewer - <question.md",
		Args:    takes(2, -1),
	}, func(ctx context.Context, s *shell, args []string) error {
		question, err := draft.complete(args)
		if err != nil {
			return err
		}
		if timeout == 0 {
			if timeout, err = intercom.AskTimeout(); err != nil {
				return err
			}
		}
		if err := s.Session.GoOnline(); err != nil {
			return err
		}
		answer, err := s.Session.Ask(ctx, question, timeout)
		if err != nil {
			return err
		}
		if answer.Ending == intercom.PeerBlocked {
			s.pointToWindow(answer.Question.Peer.Name)
		}
		return s.printAnswer(view.AskedOf(answer, view.Whole))
	})
	draft.addTo(cmd)
	waitFlag(cmd, &timeout, "timeout", "the `time` to wait, up to 1h (default 45s)")
	root.AddCommand(cmd)
}

func (s *shell) printAnswer(asked view.Asked) error {
	err := s.print(asked, func() string {
		if asked.Reply == nil {
			return ""
		}
		return s.Body(asked.Reply.Content)
	})
	if err != nil {
		return err
	}
	if asked.OK {
		if asked.Note != "" {
			s.note("Note: %s.", asked.Note)
		}
		return nil
	}
	why := inert.Line(asked.Reason)
	if asked.Note != "" {
		why += " (" + inert.Line(asked.Note) + ")"
	}
	if question := asked.Question; question != nil {
		s.note("%s", s.Entry(*question))
		why += fmt.Sprintf("; answer with `%s %s TEXT`", s.command("reply"), intercom.BareID(question.ContextID))
	}
	if asked.StaysOpen() {
		why += fmt.Sprintf(". Question %s stays open; see `%s`", asked.MessageID, s.command("inbox --wait 1h"))
	}
	return statusError{exitNoAnswer, why}
}
