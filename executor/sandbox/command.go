package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"agent-intercom/executor/sandbox/inside"
	"agent-intercom/internal/excerpt"
)

// drainTimeout is how long output is awaited after a command's end, if an older process was handed the pipe.
const drainTimeout = 5 * time.Second

// Command is a program to run in a sandbox, in the plan's Dir.
type Command struct {
	Args []string
	// Env is the whole environment. If it is nil, that is the box's.
	Env Env
	// Input and Output, if set, are ends of pipes for the program. Start closes them.
	Input, Output *os.File
	// Writer gets the output if there is no Output, and ErrorWriter the error output. If that is nil, Writer gets both in order.
	Writer, ErrorWriter io.Writer
}

// Process is a command that has been started.
type Process struct {
	conn *net.UnixConn
	done chan struct{}
	code int
	err  error
}

// Start starts a command. When it ends or is killed, so does all that it started.
func (b *Box) Start(command Command) (*Process, error) {
	files, outputs, err := command.openFiles()
	defer inside.CloseAll(files)
	if err != nil {
		return nil, err
	}
	if err := b.RestoreCovers(); err != nil {
		return nil, err
	}
	conn, theirs, err := inside.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if command.Env == nil {
		command.Env = b.Env
	}
	b.sending.Lock()
	err = inside.Send(b.control, inside.Command{Args: command.Args, Env: command.Env.List(), Dir: b.Dir}, append([]*os.File{theirs}, files...)...)
	b.sending.Unlock()
	if err != nil {
		conn.Close()
		return nil, b.whyEnded()
	}
	p := &Process{conn: conn, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer conn.Close()
		var exit inside.Exit
		if _, err := inside.Receive(conn, &exit); err != nil {
			p.code, p.err = -1, b.whyEnded()
		} else if exit.Error != "" {
			p.code, p.err = exit.Code, errors.New(exit.Error)
		} else {
			p.code = exit.Code
		}
		for _, output := range outputs {
			output.finish()
		}
	}()
	return p, nil
}

func (b *Box) whyEnded() error {
	words := b.errorOutput()
	b.covering.Lock()
	defer b.covering.Unlock()
	return cmp.Or(b.coverFailure, errors.New(strings.TrimSpace("the sandbox has ended "+words)))
}

// Done is closed when the command and all that it started have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the exit status, which is 128 plus the number of a signal that killed the command.
// An error means that the command did not start, or that the sandbox ended under it.
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.code, p.err
}

// Kill ends the command and all that it started, and returns when they are gone.
func (p *Process) Kill() {
	_ = p.conn.CloseWrite() // It fails only if the command has ended.
	<-p.done
}

// Run runs a command, such as verify, to its end. If ctx ends first, the command is killed and the error is ctx's cause.
func (b *Box) Run(ctx context.Context, command Command) (int, error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	if err := b.forceRebuild(b.borrowedLayers()...); err != nil {
		return -1, err
	}
	p, err := b.Start(command)
	if err != nil {
		return -1, err
	}
	select {
	case <-p.Done():
		return p.Wait()
	case <-ctx.Done():
		p.Kill()
		return -1, context.Cause(ctx)
	}
}

// Shell is the command that runs a line of bash.
func Shell(line string, output io.Writer) Command {
	return Command{Args: []string{"bash", "-c", line}, Writer: output}
}

// CheckShell says what is wrong with a line of bash that does not parse, or that starts with an unknown program.
// A program that is named by its path passes, since the task may be to write it.
func (b *Box) CheckShell(ctx context.Context, line string) (fault string, err error) {
	const script = `bash -O extglob -n -c "$1" && { [ -z "$2" ] || type -- "$2" >/dev/null 2>&1 || { echo "$2: command not found"; false; }; }`
	output := excerpt.New(600)
	code, err := b.Run(ctx, Command{Args: []string{"bash", "-c", script, "verify", line, firstProgram(line)}, Writer: output})
	if err != nil || code == 0 {
		return "", err
	}
	return cmp.Or(excerpt.Line(output.String(), 600), "bash refuses it"), nil
}

// firstProgram returns the name that a command looks up first, or "" if it takes a shell to tell.
func firstProgram(command string) string {
	words := strings.Fields(command)
	for i, word := range words {
		name, _, assigns := strings.Cut(word, "=")
		switch {
		case strings.ContainsAny(word, "\"'`$\\(){}<>|&;#*?[~"), name == "PATH", strings.Contains(name, "/"):
			return ""
		case i+1 < len(words) && strings.HasPrefix(words[i+1], "("): // It defines a function.
			return ""
		case !assigns:
			return word
		}
	}
	return ""
}

// openFiles returns the command's three standard files. The caller closes them, also after an error.
func (c Command) openFiles() (files []*os.File, outputs []*outputPipe, err error) {
	pipeTo := func(writer io.Writer) (*os.File, error) {
		output, file, err := newOutputPipe(writer)
		if err == nil {
			outputs = append(outputs, output)
		}
		return file, err
	}
	files = []*os.File{c.Input, c.Output, nil}
	if c.Input == nil {
		files[0], err = os.Open(os.DevNull)
	}
	if err == nil && c.Output == nil {
		files[1], err = pipeTo(c.Writer)
	}
	files[2] = files[1]
	if err == nil && c.ErrorWriter != nil {
		files[2], err = pipeTo(c.ErrorWriter)
	}
	return files, outputs, err
}

// outputPipe copies what a command writes to a writer.
type outputPipe struct {
	reader *os.File
	copied chan struct{}
}

func newOutputPipe(to io.Writer) (*outputPipe, *os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	o := &outputPipe{reader, make(chan struct{})}
	go func() {
		defer close(o.copied)
		defer reader.Close()
		_, _ = io.Copy(to, reader) // If the writer fails, the command gets a broken pipe, as it would in a shell.
	}()
	return o, writer, nil
}

// finish returns when all output has been written.
func (o *outputPipe) finish() {
	_ = o.reader.SetReadDeadline(time.Now().Add(drainTimeout)) // It fails only if the copying has ended.
	<-o.copied
}
