package main

import (
	"github.com/spf13/cobra"

	"agent-intercom/executor"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:    executor.ProcessCommand,
		Hidden: true,
		RunE:   func(cmd *cobra.Command, args []string) error { return executor.RunProcess(cmd.Context(), args) },
	})
}
