// Command agent-intercom is the MCP server that hosts load, and the shell's way into the intercom.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
	if calledAsLink() {
		root.SetArgs(append([]string{"mcp"}, os.Args[1:]...))
	}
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

func calledAsLink() bool { return filepath.Base(os.Args[0]) == grokLink }
