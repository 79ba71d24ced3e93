// Command agent-intercom is the MCP server that hosts load, and the shell's way into the intercom.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
)

// root gets its subcommands from their own files.
var root = &cobra.Command{
	Use:           host.Product,
	Short:         "Mail, tasks and contained Grok runs for coding agents",
	Version:       version.Number,
	SilenceUsage:  true,
	SilenceErrors: true,
}

func main() {
	if err := root.Execute(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", host.Product, err)
		os.Exit(1)
	}
}
