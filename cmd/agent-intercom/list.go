package main

import (
	"context"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

func init() {
	var args tools.ListArgs
	cmd := shellCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the sessions: busy or idle, and how mail wakes each",
		Example: "  agent-intercom list\n  agent-intercom list --all --scope repo",
		Args:    takes(0, 0),
	}, func(ctx context.Context, s *shell, _ []string) error {
		listing, err := s.List(ctx, args)
		if err != nil {
			return err
		}
		defer s.explainListing(listing)
		return s.print(listing, func() string { return s.peerTable(listing.Sessions) })
	})
	cmd.Flags().BoolVarP(&args.IncludeOffline, "all", "a", false, "also offline peers and shell addresses")
	choiceFlag(cmd, &args.Scope, "scope", "`where` to look", "machine", "repo", "directory")
	root.AddCommand(cmd)
}

func (s *shell) peerTable(peers []tools.Session) string {
	named := map[string]int{}
	for _, peer := range peers {
		named[peer.Name]++
	}
	var rows [][]string
	for _, peer := range peers {
		if s.Width > 0 && named[peer.Name] > 1 { // Then only the id is an address.
			peer.Name = peer.ID
		}
		rows = append(rows, s.Peer(peer))
	}
	return s.Table(show.PeerColumns(), rows)
}

func (s *shell) explainListing(listing tools.Listing) {
	if len(listing.Sessions) == 0 {
		s.note("%s", show.NobodyHere)
	}
	for _, peer := range listing.Sessions {
		if s.Width > 0 && peer.Obstacle != "" && peer.Host != host.Shell {
			s.note("`%s doctor` says why WAKE is none.", host.Product)
			return
		}
	}
}
