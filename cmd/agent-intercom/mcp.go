package main

import (
	"github.com/spf13/cobra"

	"agent-intercom/internal/program"
	_ "agent-intercom/internal/program/early" // starts the server sooner
)

func init() {
	var tools string
	command := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve one agent session over MCP on standard input and output",
		Example: "  agent-intercom mcp --tools intercom",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			args := []string{"mcp"}
			if tools != "" {
				args = append(args, "--tools", tools)
			}
			return program.Become(command.Context(), program.Server, args...)
		},
	}
	command.Flags().StringVar(&tools, "tools", "", "serve only one half: intercom or executor")
	root.AddCommand(command)
}
