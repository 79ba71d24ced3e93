// Package git runs the git program. It is the one place that decides which variables and which
// configuration git sees.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// ErrNotInstalled means that there is no git on PATH.
var ErrNotInstalled = errors.New("git is not installed: install it and put it on PATH")

// Error is a git command that ran and failed.
type Error struct {
	// Command is the subcommand, such as "rev-parse".
	Command string
	// Stderr is git's own explanation, in English.
	Stderr string
	// Code is the exit status, or -1 if git was killed.
	Code int
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: %s (exit status %d)", e.Command, e.Stderr, e.Code)
}

// ExitCode returns the exit status of the git command behind err, or -1 if there is none.
func ExitCode(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	}
	return -1
}

// Runner says how to run git: in which folder, with which options and which variables.
// Its methods return changed copies, so one value can be shared.
type Runner struct {
	dir     string
	options []string
	env     []string
}

// usersVariables are those of git's own that say who the user is and where their configuration lies.
var usersVariables = []string{
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
}

// User runs git in dir with the user's configuration. Inherited variables such as GIT_DIR cannot
// send it to another repository. It fetches nothing, and a query never rewrites the index. Messages go in and out as UTF-8.
// Hooks and filters run only if the command is one that uses them, such as checkout or diff.
func User(dir string) Runner {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "GIT_") && !slices.Contains(usersVariables, name)
	})
	return Runner{
		dir: dir,
		// The file system monitor is a program that git would start merely to read the index.
		options: []string{"-c", "core.fsmonitor=", "-c", "i18n.logOutputEncoding=UTF-8", "-c", "i18n.commitEncoding=UTF-8"},
		env:     append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=none"),
	}
}

// Private runs git on a git directory of our own. It reads no configuration but that directory's.
func Private(gitDir string) Runner {
	return Runner{
		dir:     gitDir,
		options: []string{"--git-dir=" + gitDir},
		env:     []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"},
	}
}

// With adds options that stand before the subcommand, such as "-c", "name=value".
func (r Runner) With(options ...string) Runner {
	r.options = slices.Concat(r.options, options)
	return r
}

// WithEnv adds variables, each as NAME=value.
func (r Runner) WithEnv(variables ...string) Runner {
	r.env = slices.Concat(r.env, variables)
	return r
}

// In names the work tree, and runs git at its top.
func (r Runner) In(workTree string) Runner {
	r.dir = workTree
	return r.With("--work-tree=" + workTree)
}

// Run runs a command and returns its output, less the last line break.
func (r Runner) Run(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Feed is [Runner.Run] for a command that reads input.
func (r Runner) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := r.command(ctx, args)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	err := explain(cmd.Run(), args[0], &stderr)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Each runs a command and passes its output to visit, in records that end with delimiter.
func (r Runner) Each(ctx context.Context, delimiter byte, visit func(record string), args ...string) error {
	p, err := r.Start(ctx, args...)
	if err != nil {
		return err
	}
	p.CloseInput()
	for {
		record, err := p.Out.ReadString(delimiter)
		if err != nil {
			return p.Wait()
		}
		visit(record[:len(record)-1])
	}
}

func (r Runner) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(r.options, args)...)
	cmd.Dir, cmd.Env = r.dir, r.env
	// A filter or hook may leave a child behind that holds git's output open.
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// explain turns the errors of os/exec into this package's.
func explain(err error, command string, stderr *bytes.Buffer) error {
	if errors.Is(err, exec.ErrNotFound) {
		return ErrNotInstalled
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Command: command, Stderr: strings.TrimSpace(stderr.String()), Code: exit.ExitCode()}
	}
	return err
}
