package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"agent-intercom/internal/host"
	"agent-intercom/plugin"
)

// grokLink is the name under which this program is the server, of a Grok session unless the client says otherwise.
const grokLink = host.Product + "-grok-mcp"

func init() {
	var options plugin.Options
	command := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve one agent session over MCP on standard input and output",
		Example: "  codex mcp add agent-intercom -- agent-intercom mcp --tools intercom",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			// A server's work is serial. More threads would only wake each other, which costs a third of a send.
			runtime.GOMAXPROCS(1)
			if calledAsLink() {
				options.Assumed = host.Grok
			}
			return plugin.Serve(command.Context(), options)
		},
	}
	command.Flags().StringVar(&options.Tools, "tools", "", "serve only one half: intercom or executor")
	root.AddCommand(command)
}
