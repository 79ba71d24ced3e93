package window

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

// CleanUpCommand is the hidden subcommand that calls CleanUp with its arguments.
const CleanUpCommand = "window-clean-up"

// cleanUpIfKilled has CleanUp run if this process dies before it calls cancel, as by `kill -9`.
// Until then only a shell waits, for the end of a pipe that this process holds.
func cleanUpIfKilled(window host.Process, socket string) (cancel func(), err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	waiter := exec.Command("/bin/sh", "-c", `read -r cancelled || exec "$@"`, "sh",
		program, CleanUpCommand, fmt.Sprint(window.PID, " ", window.Started), socket)
	waiter.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // It must outlive the terminal and our process group.
	pipe, err := waiter.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() { _, _ = fmt.Fprintln(pipe) }, waiter.Start()
}

// CleanUp does what a killed `agent-intercom grok` could not. The window goes first, since it would start another leader.
func CleanUp(windowProcess, socket string) error {
	var window host.Process
	if _, err := fmt.Sscan(windowProcess, &window.PID, &window.Started); err != nil {
		return err
	}
	family{root: window}.end()
	endLeader(socket)
	return nil
}

// endLeader ends the leader that Grok started on our socket, and the commands that it is running,
// which a leader leaves behind. While its lock is held, the pid in that file is the leader's.
func endLeader(socket string) {
	lockFile := strings.TrimSuffix(socket, ".sock") + ".lock"
	holder, _ := os.ReadFile(lockFile)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(holder)))
	if pid > 1 && lock.Held(lockFile) {
		family{root: host.FindProcess(pid)}.end()
	}
	// A process counts as ended a moment before its last thread lets go of its files.
	ctx, cancel := context.WithTimeout(context.Background(), killPatience)
	defer cancel()
	if free, err := lock.Wait(ctx, lockFile, lock.Exclusive); err == nil {
		defer free.Close()
		_ = os.Remove(socket) // The leader may have removed it.
		_ = os.Remove(lockFile)
	}
}
