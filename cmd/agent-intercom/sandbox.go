package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/executor/sandbox"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/inert"
)

func init() {
	r := executor.Request{Network: new(false)}
	cmd := &cobra.Command{
		Use:   "sandbox [flags] -- COMMAND...",
		Short: "Run a command as a job's verify would, with no model",
		Long: `Run a command as a job's verify would, with no model.

One argument is a line of bash; several are a program and its arguments. It
gets no input, and what it changes in the project stays. The exit status is
the command's, or 125 if no sandbox starts.`,
		Example: `  agent-intercom sandbox -- npm test
  agent-intercom sandbox --allow-host localhost:5432 -- 'make db && make test'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || strings.TrimSpace(args[0]) == "" {
				return usageError(cmd, "give the command to run after --")
			}
			return runInSandbox(cmd, r, args)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&r.Cwd, "cwd", ".", "the project's `folder`")
	flags.StringSliceVar(&r.AllowHosts, "allow-host", nil, allowHostHelp)
	flags.BoolVar(r.Network, "network", false, networkHelp)
	root.AddCommand(cmd)
}

const (
	allowHostHelp = "open this `host`: a domain, *.domain or localhost:PORT; repeatable"
	networkHelp   = "open the whole network, your own listeners included"
)

func runInSandbox(cmd *cobra.Command, r executor.Request, args []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	code, err := runAndExplain(ctx, r, args, cmd.OutOrStdout(), cmd.ErrOrStderr())
	switch {
	case ctx.Err() != nil:
		return statusError{status: exitCancelled}
	case err != nil:
		return statusError{exitNoSandbox, show.JobRefusal(err)}
	case code != 0:
		return statusError{status: code}
	}
	return nil
}

// runAndExplain runs the command, and names a limit of the sandbox that its failure may be due to.
func runAndExplain(ctx context.Context, r executor.Request, args []string, stdout, stderr io.Writer) (code int, err error) {
	if r.Cwd, err = filepath.Abs(r.Cwd); err != nil {
		return 0, err
	}
	store := executor.Open()
	defer store.Close()
	box, err := store.OpenSandbox(ctx, r, nil)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	if !box.Sandboxed {
		fmt.Fprintln(stderr, "MCP_GROK_SANDBOX=off: this command runs without a sandbox.")
	}
	keptOut, keptErr := excerpt.New(executor.KeptOutput), excerpt.New(executor.KeptOutput)
	command := sandbox.Shell(args[0], io.MultiWriter(stdout, keptOut))
	if len(args) > 1 {
		command.Args = append([]string{"bash", "-c", `"$@"`, "sandbox"}, args...)
	}
	command.ErrorWriter = io.MultiWriter(stderr, keptErr)
	code, err = box.Run(ctx, command)
	if err != nil || code == 0 {
		return code, err
	}
	if limit := box.ExplainFailure(ctx, strings.Join(args, " "), keptOut.String()+"\n"+keptErr.String(), box.TakeRefused()); limit.Text != "" {
		fmt.Fprintln(stderr, inert.Text(show.JobRemedies.Say(limit.Hint(), limit.Remedy)))
	}
	return code, nil
}
