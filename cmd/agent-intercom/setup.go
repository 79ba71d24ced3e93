package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/internal/host"
	"agent-intercom/plugin/setup"
)

func init() {
	var yes, remove bool
	command := &cobra.Command{
		Use:   "setup",
		Short: "Let Grok sessions be woken unattended",
		Long: `Shows, then makes, the changes that a plugin cannot: Grok's hooks file, and allow rules
for the intercom_* tools and the monitor command. Nothing else is pre-approved.`,
		Example: "  agent-intercom setup\n  agent-intercom setup --remove --yes",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			changes, err := setupChanges(remove)
			if err != nil {
				return err
			}
			return applySetup(cmd, changes, yes)
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	command.Flags().BoolVar(&remove, "remove", false, "take the hooks and the rules out again")
	root.AddCommand(command)
}

func setupChanges(remove bool) ([]host.Change, error) {
	if remove {
		return setup.Remove()
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil { // macOS gives the link on PATH
		return nil, err
	}
	return setup.Install(filepath.Dir(self))
}

func applySetup(cmd *cobra.Command, changes []host.Change, yes bool) error {
	out := cmd.OutOrStdout()
	if len(changes) == 0 {
		fmt.Fprintln(out, "Nothing to change.")
		return nil
	}
	for _, change := range changes {
		fmt.Fprintf(out, "%s\n  %s\n", change.Path, strings.ReplaceAll(change.Summary, "\n", "\n  "))
	}
	if !yes {
		fmt.Fprint(out, "\nMake these changes? [y/N] ")
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no answer is a no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return errors.New("nothing was changed; answer y, or pass --yes")
		}
	}
	for _, change := range changes {
		if err := change.Apply(); err != nil {
			return fmt.Errorf("cannot change %s: %w", change.Path, err)
		}
	}
	fmt.Fprintln(out, "Done. It applies to Grok sessions started from now on.")
	return nil
}
