package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
)

func init() {
	var wanted intercom.Listing
	cmd := shellCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the sessions: busy, idle or blocked, and how mail wakes each",
		Example: "  agent-intercom list\n  agent-intercom list --all --scope repo",
		Args:    takes(0, 0),
	}, func(_ context.Context, s *shell, _ []string) error {
		peers, err := s.Session.List(wanted)
		if err != nil {
			return err
		}
		listing := view.ListingOf(peers, 0, view.Whole)
		defer s.explainListing(peers)
		return s.print(listing, func() string { return s.peerTable(listing.Sessions) })
	})
	cmd.Flags().BoolVarP(&wanted.Offline, "all", "a", false, "also offline peers and shell addresses")
	choiceFlag(cmd, &wanted.Within, "scope", "`where` to look", "machine", "repo", "directory")
	root.AddCommand(cmd)
}

func (s *shell) peerTable(peers []view.Session) string {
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

func (s *shell) explainListing(peers []intercom.Peer) {
	waiting := waitingWindows(s.Session)
	if len(peers)+len(waiting) == 0 {
		s.note("%s", show.NobodyHere)
	}
	for _, name := range waiting {
		s.pointToWindow(name)
	}
	for _, peer := range peers {
		if s.Width > 0 && peer.Obstacle != "" && peer.LocalAgent() {
			s.note("`%s doctor` says why WAKE is none.", host.Product)
			return
		}
	}
}

// waitingWindows names the detached sessions that are blocked or are no peers yet, as when the host asks whether to trust its folder.
func waitingWindows(session *intercom.Session) []string {
	registry, _ := windows() // A malformed scope has already stopped the command.
	names := registry.Names()
	if len(names) == 0 {
		return nil
	}
	online, _ := session.List(intercom.Listing{}) // The command has just read the same.
	return slices.DeleteFunc(names, func(name string) bool {
		detached, _ := registry.Find(name)
		return slices.ContainsFunc(online, func(p intercom.Peer) bool { // A peer may have been renamed, so its process decides.
			return p.LocalAgent() && p.Activity != presence.Blocked && slices.Contains(slices.Collect(host.Lineage(p.PID)), detached.Process)
		})
	})
}
