// Command agent-intercom has the shell commands, and runs the jobs.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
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
	arrangeHelp()
	err := root.Execute()
	if err == nil {
		return
	}
	if reason := err.Error(); reason != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", host.Product, inert.Text(reason))
	}
	if failure, ok := errors.AsType[statusError](err); ok {
		os.Exit(failure.status)
	}
	os.Exit(exitFailed)
}
