package main

import (
	"github.com/spf13/cobra"

	"agent-intercom/plugin/setup"
)

func init() {
	var options setupOptions
	command := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the plugin from every host, with its hooks, rules and programs",
		Long:    "Shows, then removes, all that any way of installing has added. Your mail, jobs\nand notes are kept.",
		Example: "  agent-intercom uninstall",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			changes, err := setup.Uninstall(cmd.Context())
			if err != nil {
				return err
			}
			return options.apply(cmd, changes, "Removed. Your mail, jobs and notes were kept.")
		},
	}
	options.addYes(command)
	root.AddCommand(command)
}
