package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/cmd/agent-intercom/worker"
	"agent-intercom/intercom"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
)

// warningTime lets a warning be read before Grok's window covers it.
const warningTime = 2 * time.Second

func init() {
	cmd := &cobra.Command{
		Use:   "grok [--name NAME] [Grok's arguments]",
		Short: "Open a named Grok that mail can wake at once",
		Long: `Open Grok Build straight into a session, under a leader that ends with the
window. Mail wakes it before anyone has typed there. The exit status is Grok's.`,
		Example: `  agent-intercom grok --name worker
  agent-intercom grok --name reviewer --cwd ~/api
  agent-intercom grok --resume worker`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  openGrok,
	}
	cmd.Flags().String("name", "", "the session's title, and so its `name` on the intercom")
	root.AddCommand(cmd)
}

func openGrok(cmd *cobra.Command, args []string) error {
	w, err := worker.Parse(args)
	switch {
	case errors.Is(err, worker.ErrHelp):
		return cmd.Help()
	case err != nil:
		return usageError(cmd, err.Error())
	case !term.IsTerminal(int(os.Stdin.Fd())):
		return errors.New("this opens a window, and so needs a terminal; for a script there is `" + host.Product + " run`")
	}
	if err := checkNameFree(cmd.Context(), w.Name); err != nil {
		return err
	}
	if finding := grok.CheckPlugin(cmd.Context(), w.Cwd); finding.Verdict == check.Fail {
		return fmt.Errorf("%s. Run: %s", finding.Detail, finding.Fix)
	}
	if !grok.NeverAsks(w.Cwd) {
		fmt.Fprintf(os.Stderr, "Grok may ask you before each intercom call. To allow them: %s\n", host.SetupCommand())
		time.Sleep(warningTime)
	}
	status, err := w.Run(cmd.Context())
	if err == nil && status != 0 {
		return statusError{status: status}
	}
	return err
}

func checkNameFree(ctx context.Context, name string) error {
	store, scope, err := openScope(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	peers, err := store.Peers(scope, false)
	if at := slices.IndexFunc(peers, func(p intercom.Peer) bool { return strings.EqualFold(p.Name, name) || p.ID == name }); at >= 0 {
		return fmt.Errorf("%q is the name of a live session (process %d); choose another", name, peers[at].PID)
	}
	return err
}
