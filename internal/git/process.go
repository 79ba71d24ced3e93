package git

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os/exec"
)

// Process is a running git, for commands that answer one request after another.
type Process struct {
	// In is git's input. Flush it before waiting for an answer.
	In *bufio.Writer
	// Out is git's output.
	Out *bufio.Reader

	stdin   io.Closer
	cmd     *exec.Cmd
	command string
	stderr  bytes.Buffer
}

// Start starts a command. The caller must end it with [Process.Wait].
func (r Runner) Start(ctx context.Context, args ...string) (*Process, error) {
	p := &Process{command: args[0], cmd: r.command(ctx, args)}
	p.cmd.Stderr = &p.stderr
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.stdin = stdin
	p.In, p.Out = bufio.NewWriterSize(stdin, 64<<10), bufio.NewReaderSize(stdout, 64<<10)
	if err := p.cmd.Start(); err != nil {
		return nil, explain(err, p.command, &p.stderr)
	}
	return p, nil
}

// CloseInput tells git that no more input is coming. If git has stopped reading, Wait says why.
func (p *Process) CloseInput() {
	_ = p.In.Flush()
	_ = p.stdin.Close()
}

// Wait closes the input, discards the remaining output, and waits for git to end.
func (p *Process) Wait() error {
	p.CloseInput()
	_, _ = io.Copy(io.Discard, p.Out)
	return explain(p.cmd.Wait(), p.command, &p.stderr)
}
