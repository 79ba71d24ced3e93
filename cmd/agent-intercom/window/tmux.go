package window

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// ErrNoTmux means that there is no tmux on PATH.
var ErrNoTmux = errors.New("a detached session runs in tmux, which is not installed; install it with your package manager")

// tmux is the folder that holds the socket of one detached window's tmux server. A server of its own
// gives the window the environment of the command that started it, and none of the user's tmux settings.
type tmux string

// command runs in the folder and names the socket from there, because a socket's path has about 100 bytes at most.
func (t tmux) command(args ...string) *exec.Cmd {
	cmd := exec.Command("tmux", slices.Concat([]string{"-u", "-f", "/dev/null", "-S", "./tmux.sock"}, args)...)
	cmd.Dir = string(t)
	return cmd
}

func (t tmux) run(args ...string) (string, error) { return output(t.command(args...)) }

func output(cmd *exec.Cmd) (string, error) {
	printed, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("tmux failed: %s", bytes.TrimSpace(failed.Stderr))
	}
	return string(printed), err
}

// open starts the server with program in its one window, and returns the program's pid. The window
// stays after the program has ended, so that its last words can be read, until closeWithProgram.
func (t tmux) open(environment []string, program ...string) (pid int, err error) {
	cmd := t.command(slices.Concat([]string{
		"set-option", "-g", "remain-on-exit", "on", ";",
		"set-option", "-g", "status-format[0]", " Ctrl-b d returns to your shell and leaves this session running", ";",
		"set-option", "-s", "escape-time", "10", ";", // The hosts use Esc to interrupt.
		"new-session", "-d", "-x", "120", "-y", "40", "-P", "-F", "#{pane_pid}",
	}, program)...)
	cmd.Env = environment
	printed, err := output(cmd)
	if err != nil {
		return 0, err
	}
	_, err = fmt.Sscan(printed, &pid)
	return pid, err
}

func (t tmux) closeWithProgram() error {
	_, err := t.run("set-option", "-g", "remain-on-exit", "off")
	return err
}

// screen is the text in the window and just above it, without empty lines. It is empty if the server has gone.
func (t tmux) screen() string {
	text, _ := t.run("capture-pane", "-p", "-J", "-S", "-20")
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \n"); line != "" && !strings.HasPrefix(line, "Pane is dead") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func (t tmux) close() {
	_, _ = t.run("kill-server") // It usually ends with its window.
}
