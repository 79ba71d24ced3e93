package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/cmd/agent-intercom/top"
	"agent-intercom/executor"
)

func init() {
	root.AddCommand(addressedCommand(&cobra.Command{
		Use:   "top",
		Short: "Watch peers, mail and jobs live, and join in",
		Long: `Watch peers, mail and jobs live. It marks nobody's mail as read.

` + top.Keys,
		Example: "  agent-intercom top",
		Args:    takes(0, 0),
	}, new(shell), func(ctx context.Context, s *shell, _ []string) error {
		if s.Width == 0 || !term.IsTerminal(int(os.Stdin.Fd())) {
			return errors.New("top needs a terminal; for a pipe there are `list` and `history --follow`")
		}
		jobs := executor.Open()
		defer jobs.Close()
		return top.Run(ctx, s.Session, jobs)
	}))
}
