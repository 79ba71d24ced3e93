package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/internal/host"
	"agent-intercom/internal/program"
	"agent-intercom/plugin/setup"
)

func init() {
	var options setupOptions
	var remove bool
	var plugin string
	command := &cobra.Command{
		Use:   "setup",
		Short: "Let sessions be woken unattended, and put the programs on PATH",
		Long: `Shows, then makes, the changes that a plugin cannot make by itself: hooks, and
allow rules for reading and sending mail. Nothing that starts a job or changes
a file is approved in advance.`,
		Example: "  agent-intercom setup\n  agent-intercom setup --tools intercom\n  agent-intercom setup --remove --yes",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if remove {
				changes, err := setup.Remove()
				if err != nil {
					return err
				}
				return options.apply(cmd, changes, "Done. The plugin and its programs stay; `uninstall` removes those too.")
			}
			return options.install(cmd, plugin)
		},
	}
	options.addYes(command)
	flags := command.Flags()
	flags.BoolVar(&remove, "remove", false, "take the hooks and the rules out again")
	flags.StringVar(&plugin, "plugin", "", "also install the plugin from this `folder` into each host, as scripts/install does")
	flags.Func("tools", "the `list` of tools that models are shown: all, or some of intercom,executor,grove", func(list string) (err error) {
		options.tools, err = setup.ParseTools(list)
		return err
	})
	command.MarkFlagsMutuallyExclusive("remove", "plugin")
	command.MarkFlagsMutuallyExclusive("remove", "tools")
	root.AddCommand(command)
}

type setupOptions struct {
	yes   bool
	tools setup.Tools
}

func (o *setupOptions) addYes(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask first")
}

func (o *setupOptions) install(cmd *cobra.Command, plugin string) error {
	programs, err := program.Beside("")
	if err != nil {
		return err
	}
	changes, err := setup.Install(programs)
	if err != nil {
		return err
	}
	if o.tools == nil {
		o.tools = setup.ChosenTools()
	}
	changes = append(changes, o.tools.Choose()...)
	if plugin != "" {
		changes = append(setup.InstallPlugin(cmd.Context(), plugin, o.tools), changes...)
	}
	done := append([]string{"Done. Start a new session to use it."}, setup.PathNotes()...)
	return o.apply(cmd, changes, strings.Join(done, "\n"))
}

// apply shows the changes, asks, and makes them in their order.
func (o *setupOptions) apply(cmd *cobra.Command, changes []host.Change, done string) error {
	out := cmd.OutOrStdout()
	if len(changes) == 0 {
		fmt.Fprintln(out, "Nothing to change.")
		return nil
	}
	for _, change := range changes {
		fmt.Fprintf(out, "%s\n  %s\n", change.Path, strings.ReplaceAll(change.Summary, "\n", "\n  "))
	}
	if !o.yes && !confirm(cmd.InOrStdin(), out, "\nMake these changes?") {
		return errors.New("nothing was changed; answer y, or pass --yes")
	}
	var undone []string
	for _, change := range changes {
		if change.ByHand != "" {
			undone = append(undone, change.ByHand)
			continue
		}
		err := change.Apply()
		if _, ofOneHost := errors.AsType[*setup.HostError](err); ofOneHost {
			undone = append(undone, err.Error()+"\nMend that host, and run this again.")
		} else if err != nil {
			return fmt.Errorf("cannot change %s: %w\nThe changes listed after it were not made. Mend the cause, and run this again", change.Path, err)
		}
	}
	if len(undone) > 0 {
		return errors.New("the other changes were made, but " + strings.Join(undone, "\n\n"))
	}
	fmt.Fprintln(out, done)
	return nil
}
