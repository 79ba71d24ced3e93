// Command grove maps codebases and keeps notes and work items, from the shell and as an MCP server.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agent-intercom/grove"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/inert"
	"agent-intercom/internal/program"
	_ "agent-intercom/internal/program/early" // starts the server sooner
	"agent-intercom/internal/version"
)

// app holds the global flags, and the outcome of the command that ran.
type app struct {
	home    string
	text    bool
	outcome *grove.Envelope
}

func main() {
	var a app
	if command, err := a.root().ExecuteC(); err != nil {
		// Parsing may have stopped short of --text.
		a.text = a.text || slices.Contains(os.Args, "--text")
		a.outcome = new(grove.Wrap(nil, invalid("%s; see %s --help", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())))
	}
	if a.outcome != nil {
		if err := a.print(*a.outcome); err != nil {
			fmt.Fprintln(os.Stderr, "grove:", err)
			os.Exit(1)
		}
	}
	if a.outcome != nil && !a.outcome.OK {
		os.Exit(1)
	}
}

func (a *app) print(outcome grove.Envelope) (err error) {
	if a.text {
		_, err = fmt.Print(asText(outcome, term.IsTerminal(int(os.Stdout.Fd()))))
	} else {
		_, err = fmt.Printf("%s\n", inert.JSON(excerpt.JSON(outcome)))
	}
	return err
}

var remedies = grove.Wording{
	grove.ChooseHome:    "GROVE_HOME or --home chooses another data directory",
	grove.CreateProject: "name another project, or run: grove project create NAME --root PATH",
	grove.MoveRoot:      "restore it, or run: grove project move NAME --root PATH",
	grove.ScanAfresh:    "scan the project again with --fresh",
	grove.ForceRemoval:  "export it, then remove it with --force",
	grove.ForceUpdate:   "--force changes it all the same",
}

func invalid(format string, args ...any) error {
	return &grove.Error{Code: grove.Invalid, Message: fmt.Sprintf(format, args...)}
}

func (a *app) root() *cobra.Command {
	root := group("grove", "A map of each codebase, notes and work items, shared by your agents",
		a.command("status", "Show the version and the data directory", func(c call) (any, error) { return c.store.Status(c) }),
		a.project(), a.scan(), a.blueprint(), a.gaps(), a.judge(), a.ingestMap(), a.knowledge(), a.search(), a.work(),
		a.command("recommend [NAME]", "Suggest the next step", func(c call) (any, error) { return c.store.Recommend(c, c.args[0]) }),
		a.export(), a.mcp())
	root.Version, root.SilenceErrors, root.SilenceUsage = version.Number, true, true
	root.Example = "  grove project create app --root .\n  grove scan\n  grove judge --text"
	root.Long = root.Short + ".\nA project's NAME in brackets may be left out for the project that holds the current folder."
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().StringVar(&a.home, "home", "", "the data directory (default $GROVE_HOME, or ~/.grove)")
	root.PersistentFlags().BoolVar(&a.text, "text", false, "print plain text instead of the JSON envelope")
	return root
}

// flagError blames a mistyped command rather than its flags, which are then unknown too.
func flagError(command *cobra.Command, err error) error {
	if args := command.Flags().Args(); command.HasSubCommands() && command.RunE != nil && len(args) > 0 {
		return command.RunE(command, args)
	}
	return err
}

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, RunE: func(_ *cobra.Command, args []string) error {
		var names []string
		for _, command := range commands {
			names = append(names, command.Name())
		}
		if len(args) == 0 {
			return errors.New("a command is missing: one of " + strings.Join(names, ", "))
		}
		return fmt.Errorf("unknown command %.60q: use one of %s", args[0], strings.Join(names, ", "))
	}}
	parent.AddCommand(commands...)
	return parent
}

// call is one run of a command.
type call struct {
	context.Context
	store *grove.Store
	args  []string
}

// command takes the arguments that use names; the first may be in brackets, and is then empty if it is left out.
func (a *app) command(use, short string, run func(call) (any, error)) *cobra.Command {
	names := strings.Fields(use)[1:]
	return &cobra.Command{Use: use, Short: short, RunE: func(command *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %.60q; quote text that has spaces", args[len(names)])
		case len(args) < len(names)-strings.Count(use, "["):
			return fmt.Errorf("%s is missing", names[len(args)+strings.Count(use, "[")])
		}
		store, err := grove.Open(command.Context(), a.home)
		var data any
		if err == nil {
			defer store.Close()
			data, err = run(call{command.Context(), store, append(make([]string, len(names)-len(args)), args...)})
		}
		a.outcome = new(remedies.Wrap(data, err))
		return nil
	}}
}

func (a *app) mcp() *cobra.Command {
	return &cobra.Command{Use: "mcp", Short: "Serve the tools over MCP on standard input and output", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			args := []string{"mcp"}
			if a.home != "" {
				args = append(args, "--home="+a.home)
			}
			err := program.Become(command.Context(), program.GroveServer, args...)
			fmt.Fprintln(os.Stderr, "grove:", err) // Standard output belongs to the client.
			os.Exit(1)
		}}
}

func requiredFlag(command *cobra.Command, value *string, name, usage string) {
	command.Flags().StringVar(value, name, "", usage+" (required)")
	cobra.CheckErr(command.MarkFlagRequired(name))
}

func pagingFlags(command *cobra.Command, paging *grove.Paging) *cobra.Command {
	command.Flags().IntVar(&paging.Limit, "limit", grove.DefaultLimit, "how many to list, at most "+strconv.Itoa(grove.MaxLimit))
	command.Flags().IntVar(&paging.Offset, "offset", 0, "how many to pass over")
	return command
}

// ifGiven tells a flag that was left out from one that was given its zero value.
func ifGiven[T any](command *cobra.Command, name string, value T) *T {
	if command.Flags().Changed(name) {
		return &value
	}
	return nil
}
