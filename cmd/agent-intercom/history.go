package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
)

func init() {
	var filter intercom.Filter
	var limit int
	var follow bool
	cmd := shellCommand(&cobra.Command{
		Use:   "history [WORD...]",
		Short: "Show, search or follow what everyone is saying",
		Long: `Show the latest mail between all peers or, with --as, that address's own. With
WORDs, only the messages that hold them all. Each is queued, notified or read,
and stays so: this marks nothing.`,
		Example: `  agent-intercom history --follow
  agent-intercom history --with worker flaky test
  agent-intercom history --thread mjv1k3x0-4f`,
	}, func(ctx context.Context, s *shell, words []string) error {
		filter.Own, filter.Search = s.as != "", strings.TrimSpace(strings.Join(append(words, filter.Search), " "))
		switch {
		case limit < 0 || limit == 0 && !follow:
			return usageError(s.cmd, "--limit must be 1 or more; with --follow it may be 0")
		case follow && filter.Before != "":
			return usageError(s.cmd, "--follow and --before exclude each other")
		case follow:
			return s.follow(ctx, filter, limit)
		}
		return s.history(filter, limit)
	})
	cmd.Flags().StringVar(&filter.With, "with", "", "only mail from or to this `peer`")
	cmd.Flags().StringVar(&filter.Thread, "thread", "", "only the thread of the message with this `id`")
	cmd.Flags().StringVar(&filter.Search, "search", "", "more `words` that must occur")
	cmd.Flags().StringVar(&filter.Before, "before", "", "only mail before the message with this `id`")
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many of the latest messages")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on with new mail; with --json, a message a line")
	completeFlag(cmd, "with", anyPeer())
	root.AddCommand(cmd)
}

func wholeRecord(m intercom.Passing) tools.Record {
	return tools.RecordOf(m.Message, m.Progress, shellLimit)
}

func (s *shell) history(filter intercom.Filter, limit int) error {
	found, more, err := s.Session.Traffic(filter, limit)
	if err != nil {
		return err
	}
	history := tools.History{Messages: []tools.Record{}}
	for _, m := range found {
		history.Messages = append(history.Messages, wholeRecord(m))
	}
	if len(found) == 0 {
		s.note("No message matches.")
	}
	if more {
		history.NextBefore = found[len(found)-1].ID
		s.note("For earlier messages, add --before %s.", history.NextBefore)
	}
	return s.print(history, func() string {
		var blocks []string
		for _, record := range slices.Backward(history.Messages) {
			blocks = append(blocks, s.Record(record))
		}
		return strings.Join(blocks, "\n")
	})
}

func (s *shell) follow(ctx context.Context, filter intercom.Filter, backlog int) error {
	return s.Session.Follow(ctx, filter, backlog, func(m intercom.Passing) error {
		record := wholeRecord(m)
		return s.print(record, func() string { return s.Record(record) + "\n" })
	})
}
