package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/cmd/agent-intercom/window"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
	"agent-intercom/plugin/settings"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:               "attach NAME",
		Short:             "Show a detached session in this terminal",
		Long:              "Show a detached session in this terminal. Ctrl-b d returns, and leaves it running.",
		Example:           "  agent-intercom attach worker",
		Args:              takes(1, 1),
		ValidArgsFunction: detachedNames,
		RunE:              func(_ *cobra.Command, names []string) error { return attach(names[0]) },
	}, &cobra.Command{
		Use:               "stop NAME...",
		Short:             "End a detached session and all that it started",
		Long:              "End a detached session and all that it started, and cancel its running jobs.\nIts conversation, its mail and its worktree stay.",
		Example:           "  agent-intercom stop worker\n  agent-intercom stop api tests",
		Args:              takes(1, -1),
		ValidArgsFunction: detachedNames,
		RunE: func(_ *cobra.Command, names []string) (err error) {
			for _, name := range names {
				err = errors.Join(err, stop(name))
			}
			return err
		},
	}, &cobra.Command{
		Use:    window.ProcessCommand,
		Hidden: true,
		RunE:   func(cmd *cobra.Command, _ []string) error { return exitLike(window.RunDetached(cmd.Context())) },
	})
}

func windows() (window.Registry, error) {
	scope, err := settings.Scope()
	return window.Registry{StateDir: host.StateDir(), Scope: scope}, err
}

func detachedNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	registry, _ := windows() // A malformed scope has no windows to offer.
	return registry.Names(), cobra.ShellCompDirectiveNoFileComp
}

// pointToWindow says how to reach a session that waits for a person, if it is detached.
func (s *shell) pointToWindow(name string) {
	detached, err := findDetached(name)
	if err == nil && detached.Process.Alive() {
		s.note("%s", inert.Line(fmt.Sprintf("%s is waiting in its window, which `%s` shows.", detached.Window.Name, detached.Command("attach"))))
	}
}

func findDetached(name string) (window.Detached, error) {
	registry, err := windows()
	if err != nil {
		return window.Detached{}, err
	}
	detached, found := registry.Find(name)
	if found {
		return detached, nil
	}
	others := "only one that was opened with --detach can be attached to or stopped"
	if names := registry.Names(); len(names) > 0 {
		others = "the detached sessions are " + strings.Join(names, ", ")
	}
	return detached, fmt.Errorf("no detached session is named %q; %s", name, others)
}

func attach(name string) error {
	detached, err := findDetached(name)
	switch {
	case err != nil:
		return err
	case !detached.Process.Alive():
		return fmt.Errorf("%q has ended; open it again with --detach", name)
	case !term.IsTerminal(int(os.Stdin.Fd())):
		return errors.New("attach needs a terminal; `" + host.Product + " list` says what each session is doing")
	}
	return detached.Attach()
}

func stop(name string) error {
	detached, err := findDetached(name)
	if err != nil {
		return err
	}
	cancelled, err := detached.Stop()
	if err != nil {
		return err
	}
	report := inert.Line(detached.Window.Name) + " has ended."
	if cancelled > 0 {
		report += fmt.Sprintf(" Its running jobs (%d) were cancelled.", cancelled)
	}
	if detached.Window.Worktree {
		report += " Its work stays in " + show.Folder(detached.Window.Cwd) + "."
	}
	fmt.Println(report)
	return nil
}
