// Package window opens a host's terminal UI so that mail can wake its session before anyone has
// typed in it, either in this terminal or detached in tmux. It also ends what the session leaves running.
package window

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/grok"
)

const lookEvery = 100 * time.Millisecond

// Window is a host's window that is yet to be opened. A detached one is passed on as JSON.
type Window struct {
	Host host.Kind `json:"host"`
	// Name may be empty, unless Detach or Worktree is set.
	Name     string `json:"name"`
	Cwd      string `json:"cwd"`
	Detach   bool   `json:"detach"`
	Worktree bool   `json:"worktree"`
	// Options and then Rest, which starts with --, are the host's arguments.
	Options []string `json:"options"`
	Rest    []string `json:"rest"`
}

// opener is what differs from host to host.
type opener interface {
	// prepare refuses the arguments that would keep the session from being woken, and adds those that it needs.
	prepare(w *Window) error
	// check looks at the host's installation. A warning is about something that the session can do without.
	check(ctx context.Context, w *Window) (plugin check.Finding, warning string)
	// run runs the window until it closes, and returns the host's exit status.
	run(ctx context.Context, w *Window) (status int, err error)
	// sessionVariables are those that the host gives to a session's commands, and that would mislead another session.
	sessionVariables() []string
}

var openers = map[host.Kind]opener{
	grok.Kind:   grokOpener{},
	claude.Kind: claudeOpener{},
}

// Check fails if the host would not load our plugin. The warning may be empty.
func (w *Window) Check(ctx context.Context) (warning string, err error) {
	plugin, warning := openers[w.Host].check(ctx, w)
	if plugin.Verdict == check.Fail {
		return "", fmt.Errorf("%s. Run: %s", plugin.Detail, plugin.Fix)
	}
	return warning, nil
}

// Run opens the window in this terminal, and returns the host's exit status once it has closed.
func (w *Window) Run(ctx context.Context) (status int, err error) { return openers[w.Host].run(ctx, w) }

// command prepares the host's program, with first ahead of the window's own arguments.
func (w *Window) command(program string, first ...string) *exec.Cmd {
	cmd := exec.Command(program, slices.Concat(first, w.Options, w.Rest)...)
	cmd.Dir = w.Cwd
	cmd.Env = cmd.Environ()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// start starts cmd, and passes signals on to it. This process then outlives a closed terminal, so that it can clean up.
func start(cmd *exec.Cmd) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received) // It may have gone.
		}
	}()
	return nil
}

// wait returns the exit status of cmd as a shell would give it.
func wait(cmd *exec.Cmd) (status int, err error) {
	// A detached window adopts orphans, so there are other children to collect than the host.
	for {
		var end syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &end, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, err
		case pid != cmd.Process.Pid:
		case end.Signaled():
			return 128 + int(end.Signal()), nil
		default:
			return end.ExitStatus(), nil
		}
	}
}
