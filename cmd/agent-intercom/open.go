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

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/cmd/agent-intercom/window"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/inert"
)

// warningTime lets a warning be read before the host's window covers it.
const warningTime = 2 * time.Second

const detachHelp = `

With --detach it opens in tmux, and the command returns once mail can wake it.
If it waits for you instead, the status is 4. It asks before it edits a file or
runs a command, unless you name a --permission-mode.
Other arguments go to the host.`

func init() {
	addOpenCommand(grok.Kind, &cobra.Command{
		Short: "Open a named Grok that mail can wake at once",
		Long: `Open Grok Build straight into a session, under a leader that ends with the
window. Mail wakes it before anyone has typed there. The exit status is Grok's.` + detachHelp,
		Example: `  agent-intercom grok --name worker
  agent-intercom grok --name api --detach --worktree --always-approve
  agent-intercom grok --resume worker`,
	})
	addOpenCommand(claude.Kind, &cobra.Command{
		Short: "Open a named Claude Code that mail can wake at once",
		Long:  `Open Claude Code with a name on the intercom. The exit status is Claude Code's.` + detachHelp,
		Example: `  agent-intercom claude --name reviewer
  agent-intercom claude --name api --detach --permission-mode acceptEdits`,
	})
	root.AddCommand(&cobra.Command{
		Use:    window.CleanUpCommand,
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE:   func(_ *cobra.Command, args []string) error { return window.CleanUp(args[0], args[1]) },
	})
}

// addOpenCommand declares the flags only for the help, since window.Parse picks them from among the host's.
func addOpenCommand(kind host.Kind, cmd *cobra.Command) {
	cmd.Use = string(kind) + " [flags] [the host's arguments]"
	cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
	cmd.Flags().String("name", "", "the session's title, and so its `name` on the intercom")
	cmd.Flags().String("cwd", "", "the `folder` to work in")
	cmd.Flags().Bool("detach", false, "open it in tmux, and return")
	cmd.Flags().Bool("worktree", false, "work in a git worktree and branch of that name")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := window.Parse(kind, args)
		if errors.Is(err, window.ErrHelp) {
			return cmd.Help()
		} else if err != nil {
			return usageError(cmd, err.Error())
		}
		return openWindow(cmd.Context(), w)
	}
	root.AddCommand(cmd)
}

func openWindow(ctx context.Context, w *window.Window) error {
	if !w.Detach && !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("this opens a window, and so needs a terminal; add --name and --detach, or for a script use `" + host.Product + " run`")
	}
	namesake, taken, err := livePeer(ctx, w.Name)
	if err != nil {
		return err
	}
	if taken {
		return fmt.Errorf("%q is the name of a live session (process %d); choose another", w.Name, namesake.PID)
	}
	warning, err := w.Check(ctx)
	if err != nil {
		return err
	}
	if warning != "" {
		fmt.Fprintln(os.Stderr, warning)
	}
	if w.Detach {
		return detach(ctx, w)
	}
	if err := enterWorktree(ctx, w); err != nil {
		return err
	}
	if warning != "" {
		time.Sleep(warningTime)
	}
	return exitLike(w.Run(ctx))
}

// exitLike makes this command end with a host's status.
func exitLike(status int, err error) error {
	if err == nil && status != 0 {
		return statusError{status: status}
	}
	return err
}

// livePeer finds the live session that has a name or id.
func livePeer(ctx context.Context, name string) (peer intercom.Peer, found bool, err error) {
	store, scope, err := openScope(ctx)
	if err != nil {
		return peer, false, err
	}
	defer store.Close()
	peers, err := store.Peers(scope, false)
	at := slices.IndexFunc(peers, func(p intercom.Peer) bool { return strings.EqualFold(p.Name, name) || p.ID == name })
	if at < 0 {
		return peer, false, err
	}
	return peers[at], true, nil
}

func enterWorktree(ctx context.Context, w *window.Window) error {
	if !w.Worktree {
		return nil
	}
	tree, err := w.EnterWorktree(ctx)
	if err == nil {
		fmt.Printf("Its worktree is %s, on the branch %s. Uncommitted and ignored files are not copied there.\n", show.Folder(tree.Path), tree.Branch)
	}
	return err
}

func detach(ctx context.Context, w *window.Window) error {
	registry, err := windows()
	if err != nil {
		return err
	}
	detached, err := registry.Start(ctx, w, func() error { return enterWorktree(ctx, w) })
	if err != nil {
		return err
	}
	err = detached.AwaitReady(ctx, func() string { return missingForWake(ctx, w.Name) })
	commands := fmt.Sprintf("`%s` shows it, and `%s` ends it.", detached.Command("attach"), detached.Command("stop"))
	if waiting, ok := errors.AsType[*window.WaitingError](err); ok {
		return statusError{exitNoAnswer, fmt.Sprintf("%s is open, and waiting for %s. %s Its window says:\n%s", w.Name, waiting.For, commands, waiting.Screen)}
	}
	if err == nil {
		fmt.Printf("%s is ready for mail. %s\n", inert.Line(w.Name), commands)
	}
	return err
}

// missingForWake says what a session is waiting for, or nothing once mail would wake it.
func missingForWake(ctx context.Context, name string) string {
	peer, found, err := livePeer(ctx, name)
	switch {
	case err != nil:
		return fmt.Sprintf("the state folder (%v)", err)
	case !found:
		return "the plugin's server to start"
	case peer.Route == "" || peer.Route == presence.Hook || peer.Route == presence.Wait:
		return "a way to be woken (`" + host.Product + " doctor` says more)"
	}
	return ""
}
