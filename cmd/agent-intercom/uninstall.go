package main

import (
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/window"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
	"agent-intercom/plugin/setup"
)

func init() {
	var options setupOptions
	command := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the plugin from every host, with its hooks, rules and programs",
		Long:    "Shows, then removes, all that any way of installing has added, and ends the\ndetached sessions. Your mail, jobs and notes are kept.",
		Example: "  agent-intercom uninstall",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			changes, err := setup.Uninstall(cmd.Context())
			if err != nil {
				return err
			}
			done := "Removed. Restart open sessions, which still call the hooks."
			if kept := setup.Kept(); len(kept) > 0 {
				done += " Your mail, jobs and notes were kept. To remove them too, delete these, after `chmod -R u+rwX` if one resists:\n  " + strings.Join(kept, "\n  ")
			}
			return options.apply(cmd, append(stopChanges(), changes...), done)
		},
	}
	options.addYes(command)
	root.AddCommand(command)
}

// stopChanges ends the detached sessions of every scope. Without our programs, nobody could attach to them or stop them.
func stopChanges() (changes []host.Change) {
	for _, detached := range (window.Registry{StateDir: host.StateDir()}).Open() {
		changes = append(changes, host.Change{Path: "The detached session " + inert.Line(detached.Window.Name), Summary: "stop it", Apply: func() error {
			_, err := detached.Stop()
			return err
		}})
	}
	return changes
}
