package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Terminal is a program in a tmux server of its own.
type Terminal struct {
	Pid int // of the program

	w      *World
	socket string
	server int
}

// Terminal opens a program in a window of 160 by 50. Its screen is shown if the test fails.
func (w *World) Terminal(name string, args ...string) *Terminal {
	w.t.Helper()
	return w.SizedTerminal(160, 50, name, args...)
}

// SizedTerminal is Terminal with a window of the given size.
func (w *World) SizedTerminal(columns, rows int, name string, args ...string) *Terminal {
	w.t.Helper()
	dir, err := os.MkdirTemp("/tmp", "tmux") // a socket's path has about 100 bytes at most, which a home may exceed
	w.Check(err)
	w.t.Cleanup(func() { removeAll(dir) })
	term := &Terminal{w: w, socket: filepath.Join(dir, "socket")}
	pids := term.Tmux(append([]string{
		"set-option", "-g", "remain-on-exit", "on", ";", "set-option", "-g", "status", "off", ";",
		"new-session", "-d", "-P", "-F", "#{pane_pid} #{pid}", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows),
		"env", w.find(name), // with a single word, tmux would start a shell
	}, args...)...)
	_, err = fmt.Sscan(pids, &term.Pid, &term.server)
	w.Check(err)
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("screen of %s %q:\n%s", name, args, strings.TrimSpace(term.Screen()))
		}
	})
	return term
}

// Tmux runs a tmux command on this terminal and returns its output.
func (t *Terminal) Tmux(args ...string) string {
	t.w.t.Helper()
	return t.w.Run("tmux", append([]string{"-u", "-f", "/dev/null", "-S", t.socket}, args...)...)
}

// Screen returns the text in the window.
func (t *Terminal) Screen() string {
	t.w.t.Helper()
	t.reap()
	return t.Tmux("capture-pane", "-p")
}

// reap makes tmux look for a program that has ended. It misses the signal if that comes while it updates utmp.
func (t *Terminal) reap() { _ = syscall.Kill(t.server, syscall.SIGCHLD) }

// See waits until text is on the screen.
func (t *Terminal) See(text string) {
	t.w.t.Helper()
	t.w.Until(strconv.Quote(text)+" on the screen", func() bool { return strings.Contains(t.Screen(), text) })
}

// Press sends keys by their tmux names: Enter, Escape, C-c, 3.
func (t *Terminal) Press(keys ...string) {
	t.w.t.Helper()
	t.Tmux(append([]string{"send-keys"}, keys...)...)
}

// Type types one line of text, and waits until the program has drawn its end.
func (t *Terminal) Type(text string) {
	t.w.t.Helper()
	letters := []rune(squeeze(text))
	ending := string(letters[max(0, len(letters)-12):])
	before := t.Screen()
	t.Press("-l", "--", text)
	t.w.Until(strconv.Quote(text)+" to be typed", func() bool {
		screen := t.Screen()
		return screen != before && strings.Contains(squeeze(screen), ending)
	})
}

// squeeze drops what a program adds where it wraps a line.
func squeeze(text string) string {
	return strings.NewReplacer(" ", "", "\n", "", "│", "").Replace(text)
}

// Say types a line and presses Enter.
func (t *Terminal) Say(text string) {
	t.w.t.Helper()
	t.Type(text)
	t.Press("Enter")
}

// Exited reports whether the program has ended.
func (t *Terminal) Exited() bool {
	t.reap()
	return syscall.Kill(t.Pid, 0) != nil
}
