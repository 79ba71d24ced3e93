package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

func init() {
	var peek bool
	var wait time.Duration
	cmd := shellCommand(&cobra.Command{
		Use:   "inbox",
		Short: "Read your mail, and see your open questions and tasks",
		Long: `Print your unread mail and then mark it as read. It stays in the history.
If --wait ends with no mail, the exit status is 4.`,
		Example: "  agent-intercom inbox\n  agent-intercom inbox --as ci --wait 10m --json",
		Args:    takes(0, 0),
	}, func(ctx context.Context, s *shell, _ []string) error {
		if wait > 0 {
			if err := s.stayOnline(ctx); err != nil {
				return err
			}
		}
		return s.inbox(ctx, wait, !peek)
	})
	cmd.Flags().BoolVar(&peek, "peek", false, "leave the mail unread")
	waitFlag(cmd, &wait, "wait", "the `time` to wait if there is no mail, up to 1h")
	root.AddCommand(cmd)
}

// inbox marks mail only once it is printed, so that a full disk or a closed pipe loses none.
func (s *shell) inbox(ctx context.Context, wait time.Duration, mark bool) error {
	unread := view.NewPage[view.Entry](view.Whole)
	take := func(m intercom.Message) bool {
		m.Read = mark
		return unread.Add(view.Whole, func(textLimit int) view.Entry { return view.EntryOf(m, textLimit) })
	}
	_, more, err := s.Session.Pending(ctx, intercom.Reading{Wait: wait, Take: take})
	if err != nil {
		return err
	}
	open, err := s.Session.Outstanding(view.MaxListed)
	if err != nil {
		return err
	}
	pending := view.Pending{Unread: unread.Items, More: more}.WithOpen(open)
	if pending.More > 0 {
		pending.Note = fmt.Sprintf("There are %d more; run this again, without --peek.", pending.More)
	}
	if err := s.print(pending, func() string { return s.inboxText(pending) }); err != nil {
		return err
	}
	for _, entry := range pending.Unread {
		if entry.Kind == intercom.Notice && entry.Status == intercom.Blocked {
			s.pointToWindow(entry.From.Name)
		}
	}
	if len(pending.Asks) > 0 {
		s.note("Answer with `%s ID TEXT`.", s.command("reply"))
	}
	if len(pending.Owed) > 0 {
		s.note("End a task with `%s --status completed ID TEXT`.", s.command("reply"))
	}
	if pending.Note != "" {
		s.note("%s", pending.Note)
	}
	switch n := len(pending.Unread); {
	case n == 0 && wait > 0:
		return statusError{exitNoAnswer, fmt.Sprintf("no mail came in %v", wait)}
	case n == 0:
		s.note("No unread mail.")
	case mark:
		return s.Session.MarkRead(pending.Unread[n-1].ContextID)
	}
	return nil
}

func (s *shell) inboxText(pending view.Pending) string {
	var blocks []string
	printed := map[string]bool{}
	for _, entry := range pending.Unread {
		printed[entry.ContextID] = true
		blocks = append(blocks, s.Entry(entry))
	}
	var open [][]string
	add := func(id, what string, party view.Party, text string) {
		if !printed[id] {
			open = append(open, []string{intercom.BareID(id), what, s.Party(party), show.Gist(text)})
		}
	}
	for _, ask := range pending.Asks {
		add(ask.ContextID, "asked by", ask.From, ask.Text)
	}
	for _, task := range pending.Owed {
		add(task.ContextID, "task from", task.From, task.Text)
	}
	for _, task := range pending.Awaited {
		add(task.ContextID, "task for", task.To, task.Text)
	}
	if more := pending.MoreAsks + pending.MoreTasks; more > 0 {
		open = append(open, []string{fmt.Sprintf("and %d more", more)})
	}
	if len(open) > 0 {
		blocks = append(blocks, s.Table([]string{"STILL OPEN"}, open))
	}
	return strings.Join(blocks, "\n")
}
