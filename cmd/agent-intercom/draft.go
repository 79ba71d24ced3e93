package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/intercom"
)

// draftFlags are what send and ask have in common.
type draftFlags struct {
	intercom.Draft
	files []string
}

func (d *draftFlags) addTo(cmd *cobra.Command) {
	choiceFlag(cmd, &d.Kind, "kind", "its `kind`", "message", "task", "needs_advisor", "result")
	cmd.Flags().StringArrayVar(&d.Options, "option", nil, "a `choice` for a needs_advisor question; repeatable")
	cmd.Flags().StringArrayVar(&d.files, "attach", nil, "a text `file` to send along; repeatable")
	cmd.Flags().StringVar(&d.Team, "team", "", "the `team` that it belongs to, if you share several")
	completeFlag(cmd, "team", teamNames(""))
	cmd.ValidArgsFunction = byPosition(recipients, cobra.NoFileCompletions)
}

func (d *draftFlags) complete(args []string) (message intercom.Draft, err error) {
	message = d.Draft
	if len(d.files) > intercom.MaxAttachments { // This is checked before any file is read.
		return message, fmt.Errorf("there are %d files to attach and the limit is %d; send the rest in another message", len(d.files), intercom.MaxAttachments)
	}
	for _, path := range d.files {
		content, err := readAttachment(path)
		if err != nil {
			return message, err
		}
		message.Attachments = append(message.Attachments, intercom.Attachment{Type: "file", Name: path, Content: content})
	}
	message.To = args[0]
	message.Text, err = messageText(args[1:])
	return message, err
}

func messageText(words []string) (string, error) {
	if text := strings.Join(words, " "); text != "-" {
		return text, nil
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(os.Stderr, "Type the text, and then Ctrl-D on a line of its own.")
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

const byteOrderMark = "\ufeff"

// readMailText stops at the limit, so that an endless input is refused at once.
func readMailText(from io.Reader, name string, limit int) (string, error) {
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
