// Command agent-intercom-grok-wake runs the hooks and monitors of both hosts. It starts after every
// tool call, and so links neither the database nor MCP.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"agent-intercom/hooks"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
	"agent-intercom/wake"
)

const usage = `Usage: agent-intercom-grok-wake COMMAND

  monitor ID [--leader-socket PATH]   announce a Grok session's mail, on standard output or through its leader
  monitor                             the same for the Claude Code that started it
  wait                                Claude Code's asyncRewake hook: exits 2 on mail
  hook                                handle the hook event on standard input
  --version`

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(1)
	}
	if err := run(context.Background(), presence.Root(host.StateDir()), os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", host.WakeProgram, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, root presence.Root, command string, args []string) error {
	switch command {
	case "hook":
		hooks.Run(root, os.Stdin, os.Stdout)
	case "monitor":
		return monitor(ctx, root, args)
	case "wait":
		if host.ClaudeHeadless() { // There Claude would wait for us.
			break
		}
		if notice := wake.ClaudeWait(ctx, root, host.ClaudeProcess()); notice != "" {
			fmt.Fprintln(os.Stderr, notice)
			os.Exit(2)
		}
	case "--version":
		fmt.Println(host.WakeProgram, "version", version.Number)
	case "--help", "-h", "help":
		fmt.Println(usage)
	default:
		return fmt.Errorf("unknown command %q\n%s", command, usage)
	}
	return nil
}

func monitor(ctx context.Context, root presence.Root, args []string) error {
	if len(args) == 0 {
		claude := host.ClaudeProcess()
		if !claude.Alive() {
			return errors.New("outside Claude Code, monitor needs a session id\n" + usage)
		}
		return wake.ClaudeMonitor(ctx, root, claude, os.Stdout)
	}
	flags := flag.NewFlagSet("monitor", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	socket := flags.String("leader-socket", "", "")
	if flags.Parse(args[1:]) != nil || flags.NArg() > 0 || strings.HasPrefix(args[0], "--") {
		return errors.New("monitor takes a session id and then only --leader-socket\n" + usage)
	}
	return wake.Monitor(ctx, root, args[0], *socket, os.Stdout)
}
