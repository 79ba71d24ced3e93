package grok

import (
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// drainTimeout is how long output is awaited after a command's end, when a process that left its group still holds the pipe.
const drainTimeout = time.Second

// pipe is a named pipe whose contents go to a writer.
type pipe struct {
	path         string
	held, reader *os.File // while the first is open, the second sees no end
	copied       chan struct{}

	mu     sync.Mutex
	output io.Writer
}

func openPipe(path string, output io.Writer) (p *pipe, err error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	p = &pipe{path: path, output: output, copied: make(chan struct{})}
	// The worker can write this folder, and so could swap the pipe for a link to a file that it may not read.
	if p.held, err = os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0); err != nil {
		return nil, err
	}
	if p.reader, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0); err != nil {
		_ = p.held.Close()
		return nil, err
	}
	go func() {
		defer close(p.copied)
		_, _ = io.Copy(p, p.reader)
	}()
	return p, nil
}

// Write never fails, so that a failing output does not block the command.
func (p *pipe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = p.output.Write(data)
	return len(data), nil
}

func (p *pipe) close() {
	_ = p.held.Close()
	select {
	case <-p.copied:
	case <-time.After(drainTimeout):
	}
	p.mu.Lock()
	p.output = io.Discard // on macOS, closing does not interrupt a read
	p.mu.Unlock()
	_ = p.reader.Close()
	_ = os.Remove(p.path)
}
