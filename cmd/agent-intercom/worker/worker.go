// Package worker opens a Grok window that mail can wake before anyone has typed in it.
//
// Only a leader can wake such a session. Each worker gets its own, because a leader's sessions
// have the environment of whoever started it, and go on unseen if their window is closed mid-turn.
package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agent-intercom/executor/sandbox"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
)

const (
	lookEvery     = 100 * time.Millisecond
	leaderLeaving = 5 * time.Second
)

// Run opens the window, and returns Grok's exit status once it has closed.
func (w *Worker) Run(ctx context.Context) (status int, err error) {
	args, socket := slices.Concat(w.options, w.rest), w.socket
	if socket == "" {
		socket = filepath.Join(host.GrokHome(), fmt.Sprintf("leader-%d.sock", os.Getpid())) // `grok leader list` finds this form.
		args = append([]string{"--leader-socket", socket}, args...)
		defer endLeader(socket)
	}
	window := exec.Command(sandbox.Program(), args...)
	window.Args[0] = "grok" // The server reads the flags only of a process with that name.
	window.Stdin, window.Stdout, window.Stderr = os.Stdin, os.Stdout, os.Stderr
	window.Env = append(os.Environ(), "AGENT_INTERCOM_GROK_LEADER_SOCKET=") // It may be off.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if err := window.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = window.Process.Signal(received) // It may have gone.
		}
	}()
	open, closed := context.WithCancel(ctx)
	named := make(chan error, 1)
	go func() { named <- w.name(open, socket) }()
	err = window.Wait()
	closed()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		if end, ok := failed.Sys().(syscall.WaitStatus); ok && end.Signaled() {
			return 128 + int(end.Signal()), nil
		}
		return failed.ExitCode(), nil
	}
	return 0, errors.Join(err, <-named)
}

// name sets the session's title as /rename does. The window shows it, the server follows it, and it
// lasts through a resume. A variable would also name every session that was started from this one.
func (w *Worker) name(ctx context.Context, socket string) error {
	for w.Name != "" {
		err := w.rename(socket)
		if err == nil {
			break
		}
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return fmt.Errorf("the session never got the name %q; if Grok's config.toml turns a sandbox on, it had no leader: %w", w.Name, err)
		}
	}
	return nil
}

type session struct {
	ID       string `json:"sessionId"`
	Cwd      string `json:"cwd"`
	Title    string `json:"title"`
	Resident bool   `json:"resident,omitempty"`
}

func (w *Worker) rename(socket string) error {
	var listing struct {
		Result struct{ Sessions []session }
	}
	if err := grok.CallLeader(socket, "_x.ai/sessions/list", struct{}{}, &listing); err != nil {
		return err
	}
	for _, s := range listing.Result.Sessions {
		if !s.Resident || w.session != "" && !strings.EqualFold(s.ID, w.session) {
			continue
		}
		// A leader unloads a session when the last client that named it goes. Until the window has it, that would be us.
		if _, shown := grok.Window(host.GrokHome(), s.ID); shown {
			return grok.CallLeader(socket, "_x.ai/session/rename", session{ID: s.ID, Cwd: s.Cwd, Title: w.Name}, nil)
		}
	}
	return errors.New("no window shows it")
}

// endLeader ends the leader that Grok started on our socket. While its lock is held, the pid in that file is the leader's.
func endLeader(socket string) {
	lock := presence.Lock(strings.TrimSuffix(socket, ".sock") + ".lock")
	holder, _ := os.ReadFile(string(lock))
	if pid, _ := strconv.Atoi(strings.TrimSpace(string(holder))); pid > 1 && lock.Held() && syscall.Kill(pid, syscall.SIGTERM) == nil {
		for deadline := time.Now().Add(leaderLeaving); lock.Held() && time.Now().Before(deadline); {
			time.Sleep(lookEvery / 10)
		}
	}
	if !lock.Held() {
		_, _ = os.Remove(socket), os.Remove(string(lock)) // The leader may have removed them.
	}
}
