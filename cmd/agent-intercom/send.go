package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
)

func init() {
	var draft draftFlags
	cmd := shellCommand(&cobra.Command{
		Use:   "send TO TEXT...",
		Short: "Send a message or a task",
		Long: `Send a message to a peer's name or id, or to @team. A TEXT of - is read from standard input.
It is on disk when the command ends, and an offline peer gets it when it returns.`,
		Example: `  agent-intercom send worker 'Please rebase first'
  agent-intercom send --kind task worker 'Make the tests pass'
  git diff | agent-intercom send --as ci @reviewers -`,
		Args: takes(2, -1),
	}, func(ctx context.Context, s *shell, args []string) error {
		message, err := draft.complete(args)
		if err != nil {
			return err
		}
		sent, err := s.Send(ctx, message)
		if err != nil {
			return err
		}
		return s.printSent(sent)
	})
	draft.addTo(cmd)
	root.AddCommand(cmd)
}

// draftFlags are what send and ask have in common.
type draftFlags struct {
	tools.SendArgs
	files []string
}

func (d *draftFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(&d.Kind), "kind", "", "the `kind`: message (default), task, needs_advisor or result")
	cmd.Flags().StringArrayVar(&d.Options, "option", nil, "a `choice` for a needs_advisor question; repeatable")
	cmd.Flags().StringArrayVar(&d.files, "attach", nil, "a text `file` to send along; repeatable")
	cmd.Flags().StringVar(&d.Team, "team", "", "the `team` that it belongs to, if you share several")
	completeFlag(cmd, "kind", oneOf("message", "task", "needs_advisor", "result"))
	completeFlag(cmd, "team", teamNames(""))
	cmd.ValidArgsFunction = byPosition(recipients, cobra.NoFileCompletions)
}

func (d *draftFlags) complete(args []string) (message tools.SendArgs, err error) {
	message = d.SendArgs
	for _, path := range d.files {
		content, err := readAttachment(path)
		if err != nil {
			return message, err
		}
		message.Attachments = append(message.Attachments, intercom.Attachment{Type: "file", Name: path, Content: content})
	}
	message.To = args[0]
	message.Message, err = messageText(args[1:])
	return message, err
}

func messageText(words []string) (string, error) {
	if text := strings.Join(words, " "); text != "-" {
		return text, nil
	}
	return readMailText(os.Stdin, "standard input", intercom.MaxText)
}

func readAttachment(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readMailText(file, path, intercom.MaxAttachment)
}

// readMailText stops at the limit, so that an endless input is refused at once.
func readMailText(from io.Reader, name string, limit int) (string, error) {
	const byteOrderMark = "\ufeff"
	data, err := io.ReadAll(io.LimitReader(from, int64(limit+len(byteOrderMark)+1)))
	switch text := strings.TrimPrefix(string(data), byteOrderMark); {
	case err != nil:
		return "", err
	case len(text) > limit:
		return "", fmt.Errorf("%s is over the limit of %d bytes; send the path of a file instead", name, limit)
	case !utf8.ValidString(text):
		return "", fmt.Errorf("%s is not UTF-8 text; convert it with iconv, or send the path of a file instead", name)
	default:
		return text, nil
	}
}

// printSent gives each recipient a line: the message's id, who it is for, and what it will do there.
func (s *shell) printSent(sent tools.Sent) error {
	return s.print(sent, func() (text string) {
		if sent.Recipients == nil {
			sent.Recipients = []tools.Recipient{{Name: sent.To, MessageID: sent.MessageID, Outcome: sent.Outcome}}
		}
		gap := "\t"
		if s.Width > 0 {
			gap = "  "
		}
		for _, r := range sent.Recipients {
			text += s.Paint(show.Dim, r.MessageID) + gap + s.Paint(show.Cyan, show.Line(r.Name)) + gap + s.Delivery(r.Outcome) + "\n"
		}
		return text
	})
}
