package grok

import (
	"context"
	"crypto/rand"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

// verifyMarker is the variable by which the processes of one verify run are found, also those that left its group.
const verifyMarker = "AGENT_INTERCOM_VERIFY"

type terminalRef struct {
	sessionRef
	TerminalID string `json:"terminalId"`
}

// Verify runs a command with bash, in the worker's folder, environment and sandbox, and streams all that it prints to output.
// When it exits, or ctx ends, all that it started is killed. An error is a *Failure or ctx's cause.
func (s *Session) Verify(ctx context.Context, command string, output io.Writer) (exitCode int, err error) {
	s.mend()
	mark := rand.Text()
	sweeper, err := startSweeper(verifyMarker, mark)
	if err != nil {
		return -1, err
	}
	defer func() { _ = sweeper.sweep() }() // what it misses ends with the session
	return s.run(ctx, output, verifyMarker+"="+mark, "bash", "-c", command)
}

// CheckCommand returns a NoCommand failure for a command that does not parse, or that starts with an unknown program.
// A program named by its path passes, since the task may be to write it.
func (s *Session) CheckCommand(ctx context.Context, command string) error {
	const script = `bash -O extglob -n -c "$1" && { [ -z "$2" ] || type -- "$2" >/dev/null 2>&1 || { echo "$2: command not found"; false; }; }`
	output := excerpt.New(maxDetail)
	code, err := s.run(ctx, output, "bash", "-c", script, "verify", command, firstProgram(command))
	if err == nil && code != 0 {
		return fail(worker.NoCommand, output.String())
	}
	return err
}

// firstProgram returns the name that a command looks up first, or "" if it takes a shell to tell.
func firstProgram(command string) string {
	words := strings.Fields(command)
	for i, word := range words {
		name, _, assigns := strings.Cut(word, "=")
		switch {
		case strings.ContainsAny(word, "\"'`$\\(){}<>|&;#*?[~"), name == "PATH", strings.Contains(name, "/"):
			return ""
		case i+1 < len(words) && strings.HasPrefix(words[i+1], "("): // a function
			return ""
		case !assigns:
			return word
		}
	}
	return ""
}

// run has Grok start a program, after any NAME=value, so that it gets the limits of a worker's command.
// Grok would keep only the end of the output; hence the pipe.
func (s *Session) run(ctx context.Context, output io.Writer, program ...string) (int, error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	pipe, err := openPipe(filepath.Join(s.plan.Home, rand.Text()), output)
	if err != nil {
		return -1, err
	}
	defer pipe.close()

	// Grok leaves the process group of a finished command alive, so the shell reports the status and kills it.
	args := []string{"-c", `exec 2>/dev/null; ("$@") </dev/null >"$0" 2>&1; echo $?; kill -9 -$$`, pipe.path}
	// Cancelling this request would lose the id that is needed to kill the command.
	creating, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), startTimeout, fail(worker.Crashed, "it does not answer"))
	defer cancel()
	terminal, err := extension[terminalRef](creating, s, "terminal/create", struct {
		sessionRef
		Command string   `json:"command"`
		Args    []string `json:"args"`
		Cwd     string   `json:"cwd"`
	}{s.ref, "/bin/sh", append(args, s.plan.Env.Stripped(nil, program...)...), s.plan.Cwd})
	if err != nil {
		return -1, err
	}
	terminal.sessionRef = s.ref
	defer s.release(terminal)

	if _, err := extension[ignored](ctx, s, "terminal/wait_for_exit", terminal); err != nil {
		return -1, err
	}
	shell, err := extension[struct {
		Output string `json:"output"`
	}](ctx, s, "terminal/output", terminal)
	if err != nil {
		return -1, err
	}
	if code, err := strconv.Atoi(strings.TrimSpace(shell.Output)); err == nil {
		return code, nil
	}
	return 128 + int(syscall.SIGKILL), nil // the command killed the shell too
}

func (s *Session) release(terminal terminalRef) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	_, _ = extension[ignored](ctx, s, "terminal/release", terminal)
}
