package main

import (
	"github.com/spf13/cobra"

	"agent-intercom/executor"
	"agent-intercom/executor/run"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:    executor.ProcessCommand,
		Hidden: true,
		RunE:   func(cmd *cobra.Command, args []string) error { return run.Main(cmd.Context(), executor.Open(), args) },
	})
}
