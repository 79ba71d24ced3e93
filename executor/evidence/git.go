package evidence

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// git is a way to run git: in which folder, with which options and which environment.
type git struct {
	dir     string
	options []string
	env     []string
}

// privateGit works on a git directory of our own, and reads nobody's configuration.
func privateGit(gitDir string) git {
	return git{dir: gitDir, options: []string{"--git-dir=" + gitDir}, env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
	}}
}

// userGit reads the user's repository as their own git would, but can neither write nor fetch.
func userGit(dir string) git {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "GIT_") &&
			!slices.Contains([]string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}, name)
	})
	return git{
		dir:     dir,
		options: []string{"-c", "core.fsmonitor="}, // the one program that reading an index starts
		env:     append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=none"),
	}
}

func (g git) with(options ...string) git {
	g.options = slices.Concat(g.options, options)
	return g
}

// in adds a work tree.
func (g git) in(workTree string) git {
	g.dir = workTree
	return g.with("--work-tree=" + workTree)
}

// process is a running git, with pipes to and from it.
type process struct {
	in     *bufio.Writer
	out    *bufio.Reader
	stdin  io.Closer
	cmd    *exec.Cmd
	name   string
	stderr bytes.Buffer
}

func (g git) start(ctx context.Context, args ...string) (*process, error) {
	p := &process{name: args[0], cmd: exec.CommandContext(ctx, "git", slices.Concat(g.options, args)...)}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = g.dir, g.env, &p.stderr
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.stdin, p.in, p.out = stdin, bufio.NewWriterSize(stdin, 64<<10), bufio.NewReaderSize(stdout, 64<<10)
	if err = p.cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("git is needed to record what a task changes: install it and put it on PATH")
	}
	return p, err
}

// closeInput tells git that no more is coming. A failed write shows as git's own failure.
func (p *process) closeInput() {
	_ = p.in.Flush()
	_ = p.stdin.Close()
}

// wait discards the remaining output, and gives git's own words if it failed.
func (p *process) wait() error {
	p.closeInput()
	_, _ = io.Copy(io.Discard, p.out)
	if err := p.cmd.Wait(); err != nil {
		return fmt.Errorf("git %s: %s (%w)", p.name, bytes.TrimSpace(p.stderr.Bytes()), err)
	}
	return nil
}

// feed runs a command that reads all its input before it writes, and returns its trimmed output.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	p, err := g.start(ctx, args...)
	if err != nil {
		return "", err
	}
	_, _ = p.in.WriteString(input)
	p.closeInput()
	out, err := io.ReadAll(p.out)
	return strings.TrimSuffix(string(out), "\n"), errors.Join(err, p.wait())
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// each streams the output to visit, in records that end with delimiter.
func (g git) each(ctx context.Context, delimiter byte, visit func(string), args ...string) error {
	p, err := g.start(ctx, args...)
	if err != nil {
		return err
	}
	p.closeInput()
	for {
		record, err := p.out.ReadString(delimiter)
		if err != nil {
			return p.wait()
		}
		visit(record[:len(record)-1])
	}
}

// exitCode is the status of the git behind err, or -1 if it did not exit by itself.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}
