package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

func init() {
	var query intercom.Query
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
		query.Everyone = s.as == ""
		query.Search = strings.TrimSpace(strings.Join(append(words, query.Search), " "))
		switch {
		case limit < 0 || limit == 0 && !follow:
			return usageError(s.cmd, "--limit must be 1 or more; with --follow it may be 0")
		case follow && query.Before != "":
			return usageError(s.cmd, "--follow and --before exclude each other")
		case follow:
			return s.follow(ctx, query, limit)
		}
		return s.history(query, limit)
	})
	cmd.Flags().StringVar(&query.With, "with", "", "only mail from or to this `peer`")
	cmd.Flags().StringVar(&query.Thread, "thread", "", "only the thread of the message with this `id`")
	cmd.Flags().StringVar(&query.Search, "search", "", "more `words` that must occur")
	cmd.Flags().StringVar(&query.Before, "before", "", "only mail before the message with this `id`")
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many of the latest messages")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on with new mail; with --json, a message a line")
	completeFlag(cmd, "with", anyPeer())
	root.AddCommand(cmd)
}

func (s *shell) history(query intercom.Query, limit int) error {
	history := view.History{Messages: []view.Record{}}
	err := s.Session.History(query, func(m intercom.Tracked) bool {
		if len(history.Messages) == limit {
			history.NextBefore = history.Messages[limit-1].ID
			return false
		}
		history.Messages = append(history.Messages, view.RecordOf(m, view.Whole))
		return true
	})
	if err != nil {
		return err
	}
	switch {
	case len(history.Messages) > 0:
	case query.Search+query.With+query.Thread+query.Before == "":
		s.note("There is no mail yet.")
	default:
		s.note("No message matches.")
	}
	if history.NextBefore != "" {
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

func (s *shell) follow(ctx context.Context, query intercom.Query, backlog int) error {
	var printErr error
	err := s.Session.Follow(ctx, query, backlog, func(m intercom.Tracked) bool {
		record := view.RecordOf(m, view.Whole)
		printErr = s.print(record, func() string { return s.Record(record) + "\n" })
		return printErr == nil
	})
	return errors.Join(err, printErr)
}
