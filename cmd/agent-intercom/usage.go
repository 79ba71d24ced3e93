package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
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
	root.Args = noCommand
}

// noCommand refuses an argument where only a subcommand can stand.
func noCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	reason := fmt.Sprintf("there is no command %q", args[0])
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		reason += "; try " + strings.Join(near, " or ")
	}
	return usageError(cmd, reason)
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

// choiceFlag adds a flag that takes, and completes to, one of some words.
func choiceFlag[T ~string](cmd *cobra.Command, into *T, name, usage string, words ...string) {
	choices := strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
	cmd.Flags().Func(name, usage+": "+choices, func(word string) error {
		*into = T(word)
		if !slices.Contains(words, word) {
			return errors.New("it must be " + choices)
		}
		return nil
	})
	completeFlag(cmd, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// waitFlag adds a flag for how long to wait for mail.
func waitFlag(cmd *cobra.Command, into *time.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		if *into, err = time.ParseDuration(text); err != nil || *into < time.Millisecond || *into > intercom.MaxWait {
			return errors.New("it must be from 1ms to 1h, with its unit: 30s, 10m")
		}
		return nil
	})
}
