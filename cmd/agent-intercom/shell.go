package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/transports"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
	"agent-intercom/plugin/settings"
)

// shell is one command's address on the intercom, and its output.
type shell struct {
	Session *intercom.Session
	show.Screen
	cmd  *cobra.Command
	as   string
	json bool
}

type shellFunc func(ctx context.Context, s *shell, args []string) error

// shellCommand is an addressedCommand that can print JSON.
func shellCommand(cmd *cobra.Command, run shellFunc) *cobra.Command {
	s := new(shell)
	cmd.Flags().BoolVar(&s.json, "json", false, "print what the MCP tool returns")
	return addressedCommand(cmd, s, run)
}

// addressedCommand makes cmd run at a shell address.
func addressedCommand(cmd *cobra.Command, s *shell, run shellFunc) *cobra.Command {
	s.cmd = cmd
	cmd.Flags().StringVar(&s.as, "as", "", "your lasting address (default: your login `name`)")
	completeFlag(cmd, "as", peerNames(func(p intercom.Peer) bool { return p.Role == intercom.Shell && !p.Remote() }))
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := s.open(cmd.Context())
		if err == nil {
			defer s.Session.Store().CloseAtExit()
			defer s.Session.Close()
			s.catchUp(cmd.Context(), args)
			err = run(cmd.Context(), s, args)
		}
		return s.failure(err)
	}
	return cmd
}

func (s *shell) open(ctx context.Context) error {
	name, err := s.name()
	if err != nil {
		return err
	}
	store, scope, err := openScope(ctx)
	if err != nil {
		return err
	}
	cwd, _ := os.Getwd() // A deleted folder does not stop mail.
	session, err := store.JoinShell(name, scope, cwd)
	if err != nil {
		store.Close()
		return err
	}
	s.Session, s.Screen = session, show.ScreenOf(os.Stdout)
	return nil
}

func openScope(ctx context.Context) (store *intercom.Store, scope string, err error) {
	scope, err = settings.Scope()
	if err != nil {
		return nil, "", err
	}
	store, err = transports.Open(ctx, host.StateDir())
	return store, scope, err
}

func (s *shell) name() (string, error) {
	if s.cmd.Flag("as").Changed {
		return strings.TrimSpace(s.as), nil
	}
	if name := cmp.Or(os.Getenv("LOGNAME"), os.Getenv("USER")); name != "" {
		return name, nil
	}
	login, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("you have no login name (%w); give one with --as", err)
	}
	return login.Username, nil
}

// failure puts an error in the shell's words and, with --json, also prints it as the tool would.
func (s *shell) failure(err error) error {
	if _, worded := errors.AsType[statusError](err); err == nil || worded {
		return err
	}
	failure := view.FailureOf(err, show.Remedy)
	if s.json {
		_ = s.printJSON(failure) // Standard error says it too.
	}
	return errors.New(failure.Reason)
}

// stayOnline is for a command that waits for mail. Until ctx ends, the address also gets a notice when a peer that owes it an answer exits.
func (s *shell) stayOnline(ctx context.Context) error {
	go s.Session.Upkeep(ctx)
	return s.Session.GoOnline()
}

// print prints result as JSON if that was asked for, and else the text.
func (s *shell) print(result any, text func() string) error {
	if s.json {
		return s.printJSON(result)
	}
	_, err := os.Stdout.WriteString(text())
	return err
}

func (s *shell) printJSON(result any) error {
	_, err := os.Stdout.Write(append(inert.JSON(excerpt.JSON(result)), '\n'))
	return err
}

// note tells a person something that is no part of the result.
func (s *shell) note(format string, args ...any) {
	if !s.json {
		fmt.Fprintln(os.Stderr, show.ScreenOf(os.Stderr).Paint(show.Dim, fmt.Sprintf(format, args...)))
	}
}

// command is how to run another subcommand at the same address.
func (s *shell) command(name string) string {
	if s.as != "" {
		name += " --as " + inert.Line(host.ShellWord(s.as))
	}
	return host.Product + " " + name
}
