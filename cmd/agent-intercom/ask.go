package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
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
	}, func(ctx context.Context, s *shell, args []string) (err error) {
		var question tools.AskArgs
		if timeout > 0 {
			question.TimeoutMS = new(timeout.Milliseconds())
		}
		if question.SendArgs, err = draft.complete(args); err != nil {
			return err
		}
		if err := s.Session.Attend(); err != nil {
			return err
		}
		asked, err := s.Ask(ctx, question)
		if err != nil {
			return err
		}
		return s.printAnswer(asked)
	})
	draft.addTo(cmd)
	waitFlag(cmd, &timeout, "timeout", "the `time` to wait, up to 1h (default 45s)")
	root.AddCommand(cmd)
}

func (s *shell) printAnswer(asked tools.Asked) error {
	err := s.print(asked, func() string {
		if asked.Reply == nil {
			return ""
		}
		return s.Body(asked.Reply.Content)
	})
	if err != nil || asked.Ended == intercom.Answered {
		return err
	}
	why := "no answer came in time"
	switch asked.Ended {
	case intercom.WroteBack:
		s.note("That was a plain message, so the question stays open.")
		return nil
	case intercom.Offline:
		why = "the peer is offline"
	case intercom.Interrupted:
		why = "a peer has asked you something"
	}
	if asked.Note != "" {
		why += " (" + inert.Line(asked.Note) + ")"
	}
	return statusError{exitNoAnswer, fmt.Sprintf("%s. Question %s stays open; see `%s`", why, asked.MessageID, s.command("inbox --wait 1h"))}
}
