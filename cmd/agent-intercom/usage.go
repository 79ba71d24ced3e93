package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agent-intercom/intercom"
)

// The exit statuses besides 0.
const (
	exitFailed       = 1
	exitUsage        = 2
	exitNeedsAdvisor = 3
	exitNoAnswer     = 4
	exitNoSandbox    = 125
	exitCancelled    = 130
)

// statusError is an error with an exit status. Its reason is already worded for the shell, and may be empty.
type statusError struct {
	status int
	reason string
}

func (e statusError) Error() string { return e.reason }

func init() {
	root.SetFlagErrorFunc(flagError)
	root.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	root.Args = noCommand
}

func flagError(cmd *cobra.Command, err error) error {
	// After a mistyped command, its flags are unknown too.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		if wrong := cmd.ValidateArgs(args); wrong != nil {
			return wrong
		}
	}
	reason := err.Error()
	takesText := strings.Contains(cmd.Use, "TEXT") || strings.Contains(cmd.Use, "PROMPT")
	if takesText && strings.HasPrefix(reason, "unknown") {
		reason += "; if it is part of the text, put -- before the text"
	}
	return usageError(cmd, reason)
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

// refuseEmpty is an error if one of these flags was given an empty value.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usageError(cmd, fmt.Sprintf("--%s is empty; give it a value or leave it out", name))
		}
	}
	return nil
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
	cmd.Flags().Func(name, usage, func(text string) error {
		wait, err := time.ParseDuration(text)
		if err != nil || wait < time.Millisecond || wait > intercom.MaxWait {
			return errors.New("it must be from 1ms to 1h, with its unit: 30s, 10m")
		}
		*into = wait
		return nil
	})
}

// secondsFlag adds a flag that takes a number of seconds or, like the other commands' flags, a time with its unit.
func secondsFlag(cmd *cobra.Command, into *int, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		if seconds, err := strconv.Atoi(text); err == nil {
			*into = seconds
			return nil
		}
		limit, err := time.ParseDuration(text)
		if err != nil || limit%time.Second != 0 {
			return errors.New("it must be a whole number of seconds, or a time such as 90s or 10m")
		}
		*into = int(limit / time.Second)
		return nil
	})
}
