package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
	"agent-intercom/internal/program"
)

func init() {
	var listen string
	cmd := &cobra.Command{
		Use:   "hub --listen HOST:PORT",
		Short: "Run the hub that carries mail between machines",
		Long: `Run a hub in the foreground. Each machine that takes part links to it with an
invite, this one too. Whoever owns the hub can read the mail that passes it.`,
		Example: "  agent-intercom hub --listen 0.0.0.0:4222\n  agent-intercom hub invite laptop",
		Args:    noCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if listen == "" {
				return usageError(cmd, "say where to listen, with --listen HOST:PORT")
			}
			announceBuild(nats.HubProgram)
			return program.Become(cmd.Context(), nats.HubProgram, "hub", listen)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `address` to listen on, as HOST:PORT")
	cmd.AddCommand(hubInviteCommand(), hubListCommand(), hubRevokeCommand())
	root.AddCommand(cmd)
}

// announceBuild explains the wait for a program that has yet to be built.
func announceBuild(name string) {
	path, _ := program.Beside(name) // Whoever starts the program reports the error.
	if _, err := os.Stat(path); err != nil {
		fmt.Fprintf(os.Stderr, "Building %s. The first time can take a few minutes.\n", name)
	}
}

func hubInviteCommand() *cobra.Command {
	var address string
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use:     "invite NAME",
		Short:   "Print the line with which one machine links to this hub",
		Long:    "Print an invite for `agent-intercom link`. It works once, and is a secret until then.",
		Example: "  agent-intercom hub invite laptop\n  agent-intercom hub invite ci | ssh ci agent-intercom link -",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if lifetime <= 0 {
				return usageError(cmd, "--expires must be a time to come, such as 10m or 48h")
			}
			invite, err := register.In(host.StateDir()).Invite(args[0], address, lifetime)
			if err != nil {
				return hubFailure(err, args[0])
			}
			_, err = fmt.Println(invite.Encode())
			return err
		},
	}
	cmd.Flags().StringVar(&address, "address", "", "the `address` at which that machine reaches the hub (default: where it listens)")
	cmd.Flags().DurationVar(&lifetime, "expires", time.Hour, "how long the invite lasts")
	return cmd
}

// hubMachine is a row of `hub list`.
type hubMachine struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

func hubListCommand() *cobra.Command {
	s := new(shell)
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the hub's machines: online, offline, invited or expired",
		Example: "  agent-intercom hub list",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			folder := register.In(host.StateDir())
			known, err := folder.Read()
			if err != nil {
				return hubFailure(err, "")
			}
			if !lock.Held(folder.Running()) {
				s.note("The hub is not running.")
			}
			machines := []hubMachine{}
			var rows [][]string
			for _, m := range known.Machines {
				state := machineState(folder, m)
				machines = append(machines, hubMachine{m.Name, state})
				rows = append(rows, []string{m.Name, state})
			}
			return s.print(machines, func() string {
				return show.ScreenOf(os.Stdout).Table([]string{"MACHINE", "STATE"}, rows)
			})
		},
	}
	cmd.Flags().BoolVar(&s.json, "json", false, "print the machines as JSON")
	return cmd
}

func machineState(folder register.Folder, m register.Machine) string {
	switch {
	case m.Key == "" && m.Expired():
		return "expired"
	case m.Key == "":
		return "invited"
	case lock.Held(folder.Connected(m.Name)):
		return "online"
	}
	return "offline"
}

func hubRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Shut a machine out, or withdraw its invite",
		Long: `Cut a machine's connection and refuse its key from now on. What the hub holds
from it and for it is deleted, and mail that waits for it goes back to its senders.`,
		Example: "  agent-intercom hub revoke laptop",
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := register.In(host.StateDir()).Revoke(args[0]); err != nil {
				return hubFailure(err, args[0])
			}
			_, err := fmt.Printf("%s is revoked.\n", args[0])
			return err
		},
	}
}

// hubFailure adds the remedy to an error of the register.
func hubFailure(err error, name string) error {
	switch {
	case errors.Is(err, register.ErrNoHub):
		return fmt.Errorf("%w; start one with `%s hub --listen HOST:PORT`, under the same user and AGENT_INTERCOM_HOME", err, host.Product)
	case errors.Is(err, register.ErrLinked):
		return fmt.Errorf("%w; choose another name, or first run `%s hub revoke %s`", err, host.Product, name)
	case errors.Is(err, register.ErrUnknown), errors.Is(err, register.ErrFull):
		return fmt.Errorf("%w; see `%s hub list`", err, host.Product)
	}
	return err
}
