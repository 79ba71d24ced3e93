package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/tree"
	"agent-intercom/intercom/view"
)

func init() {
	claims := shellCommand(&cobra.Command{
		Use:   "claims",
		Short: "List or break the sessions' claims on files",
		Long: `List the files that sessions have claimed. A claim stops the edit tools of other
sessions and of jobs. It does not stop a shell command, or your editor.`,
		Example: "  agent-intercom claims\n  agent-intercom claims break src/api.go",
		Args:    noCommand,
	}, func(_ context.Context, s *shell, _ []string) error {
		claims, err := s.Session.Claims()
		if err != nil {
			return err
		}
		if len(claims) == 0 {
			s.note("Nothing is claimed.")
		}
		return s.printClaims(claims)
	})
	var holder string
	breaking := shellCommand(&cobra.Command{
		Use:               "break [PATH...]",
		Short:             "End the claims that overlap paths, or those of one session",
		Example:           "  agent-intercom claims break src/api.go\n  agent-intercom claims break --of worker",
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}, func(_ context.Context, s *shell, paths []string) error { return s.breakClaims(paths, holder) })
	breaking.Flags().StringVar(&holder, "of", "", "only the claims of the session with this `name` or id")
	completeFlag(breaking, "of", peerNames(func(p intercom.Peer) bool { return p.Online && p.LocalAgent() }))
	claims.AddCommand(breaking)
	root.AddCommand(claims)
}

func (s *shell) breakClaims(paths []string, holder string) error {
	if len(paths) == 0 && holder == "" {
		return usageError(s.cmd, "give a path, or a session with --of")
	}
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	broken, err := s.Session.BreakClaims(cwd, paths, holder)
	if err != nil {
		return err
	}
	if len(broken) == 0 {
		return errors.New("no claim matches; `" + s.command("claims") + "` lists them")
	}
	s.note("These claims have ended:")
	return s.printClaims(broken)
}

func (s *shell) printClaims(claims []tree.Claim) error {
	cwd, _ := os.Getwd() // Without one, the paths are shown whole.
	listing := view.ClaimsOf(claims, cwd, view.Whole)
	return s.print(listing, func() string {
		var rows [][]string
		for _, claim := range listing.Claims {
			rows = append(rows, s.Claim(claim))
		}
		return s.Table(show.ClaimColumns(), rows)
	})
}
