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

// exitCoder is an error that has an exit status of its own.
type exitCoder interface {
	error
	ExitCode() int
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
	if coded, ok := errors.AsType[exitCoder](err); ok {
		os.Exit(coded.ExitCode())
	}
	os.Exit(1)
}
