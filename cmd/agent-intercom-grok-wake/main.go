// Command agent-intercom-grok-wake runs the hooks and monitors of every host. It starts at every
// tool call, and so links neither the database nor MCP, and starts no goroutine to follow the number of processors.
//
//go:debug updatemaxprocs=0
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"agent-intercom/hooks"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
	"agent-intercom/internal/version"
	"agent-intercom/wake"
)

const usage = `Usage: agent-intercom-grok-wake COMMAND

  monitor ID [--leader-socket PATH]   announce a session's mail, on standard output or through Grok's leader
  monitor --host HOST                 announce the mail of the session that started it
  wait --host HOST                    the same for one notice, on standard error and with exit status 2
  hook [--host HOST]                  handle the hook event on standard input; HOST defaults to grok
  --version`

func main() {
	reserveStack(false)
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(1)
	}
	err := run(context.Background(), presence.Root(host.StateDir()), os.Args[1], os.Args[2:])
	if err != nil && !errors.Is(err, host.ErrHeadless) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", host.WakeProgram, err)
		os.Exit(1)
	}
}

// reserveStack makes the runtime enlarge the stack while it is nearly empty. Otherwise that happens several times, deep inside
// the JSON decoder, where it is slow. The array only sets the frame's size: with use false, its pages are never touched.
//
//go:noinline
func reserveStack(use bool) {
	if use {
		var room [24 << 10]byte
		runtime.KeepAlive(&room)
	}
}

func run(ctx context.Context, root presence.Root, command string, args []string) error {
	switch command {
	case "hook":
		h, err := hostIn(args)
		if err != nil {
			return err
		}
		hooks.Run(root, h, os.Stdin, os.Stdout)
	case "monitor":
		if len(args) > 0 && !strings.HasPrefix(args[0], "--") {
			return monitorByID(ctx, root, args[0], args[1:])
		}
		seat, parent, err := parentIn(args)
		if err != nil {
			return err
		}
		return wake.MonitorParent(ctx, root.Seat(seat), parent, os.Stdout)
	case "wait":
		seat, parent, err := parentIn(args)
		if err != nil {
			return err
		}
		if notice := wake.Wait(ctx, root.Seat(seat), parent); notice != "" {
			fmt.Fprintln(os.Stderr, notice)
			os.Exit(2)
		}
	case "--version":
		fmt.Println(host.WakeProgram, "version", version.Number)
	case "--help", "-h", "help":
		fmt.Println(usage)
	default:
		return misuse(fmt.Errorf("unknown command %q", command))
	}
	return nil
}

func monitorByID(ctx context.Context, root presence.Root, id string, args []string) error {
	socket, err := onlyFlag(args, "leader-socket", "")
	if err != nil {
		return err
	}
	seat, err := wake.FindSeat(ctx, root, id)
	if err != nil {
		return err
	}
	if socket == "" {
		return wake.Monitor(ctx, seat, nil, os.Stdout)
	}
	owner := seat.Owner().Read()
	h, hasLeader := hosts.Of(owner.Host).(host.WithLeader)
	if !hasLeader {
		return fmt.Errorf("the host of %s has no leader; leave out --leader-socket", id)
	}
	return wake.Monitor(ctx, seat, h.LeaderWaker(socket, owner.Native), os.Stdout)
}

// hostIn reads --host.
func hostIn(args []string) (host.Host, error) {
	name, err := onlyFlag(args, "host", string(hosts.Assumed))
	if err != nil {
		return nil, err
	}
	h := hosts.Of(host.Kind(name))
	if h.Traits().Kind != host.Kind(name) {
		return nil, misuse(fmt.Errorf("unknown host %q", name))
	}
	return h, nil
}

func parentIn(args []string) (seat string, parent host.Process, err error) {
	h, err := hostIn(args)
	if err != nil {
		return "", parent, err
	}
	seat, parent, err = h.Parent()
	if err != nil {
		return "", parent, misuse(err)
	}
	return seat, parent, nil
}

// onlyFlag reads arguments that may hold this one flag, and nothing else.
func onlyFlag(args []string, name, fallback string) (string, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	value := flags.String(name, fallback, "")
	if flags.Parse(args) != nil || flags.NArg() > 0 {
		return "", misuse(errors.New("only --" + name + " may follow"))
	}
	return *value, nil
}

func misuse(err error) error { return fmt.Errorf("%w\n%s", err, usage) }
