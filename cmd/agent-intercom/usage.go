package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// The exit statuses besides 0 and 1. Those of a job are with run.
const (
	exitUsage    = 2
	exitNoAnswer = 4
)

// statusError is an error with an exit status.
type statusError struct {
	status int
	reason string
}

func (e statusError) Error() string { return e.reason }

func (e statusError) ExitCode() int { return e.status }

func init() {
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	root.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	root.SuggestionsMinimumDistance = 2
	root.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		reason := fmt.Sprintf("there is no command %q", args[0])
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			reason += "; try " + strings.Join(near, " or ")
		}
		return usageError(cmd, reason)
	}
}

func usageError(cmd *cobra.Command, reason string) error {
	return statusError{exitUsage, fmt.Sprintf("%s\nSee `%s --help`.", reason, cmd.CommandPath())}
}

// takes accepts from least to most arguments. A negative most is no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(cmd, "usage: "+cmd.UseLine())
		}
		return nil
	}
}
