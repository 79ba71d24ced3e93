package grok

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

// process is a running Grok. Neither it nor anything it starts outlives kill, or this program.
type process struct {
	stdin  io.WriteCloser
	stdout *os.File
	exited chan struct{}
	kill   func() error // end, once

	cmd     *exec.Cmd
	stderr  *excerpt.Buffer
	sweeper *sweeper // nil under a process namespace
}

func startProcess(plan *sandbox.Plan) (*process, error) {
	command := plan.Command()
	p := &process{cmd: exec.Command(command[0], command[1:]...), stderr: excerpt.New(maxDetail), exited: make(chan struct{})}
	if p.cmd.Err != nil { // Grok's own program was found before
		return nil, fail(worker.NoSandbox, command[0]+" is not on PATH")
	}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = plan.Cwd, plan.Env.ForGrok(), p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal and its signals
	p.kill = sync.OnceValue(p.end)
	p.cmd.WaitDelay = time.Second

	// Not StdoutPipe: Wait would close that with Grok's last lines unread.
	stdout, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writeEnd.Close()
	p.stdout, p.cmd.Stdout = stdout, writeEnd
	if p.stdin, err = p.cmd.StdinPipe(); err == nil && !plan.EndsDescendants() {
		p.sweeper, err = startSweeper(sandbox.Marker, plan.SessionID)
	}
	if err == nil {
		err = p.run()
	}
	if err != nil {
		return nil, errors.Join(err, p.sweeper.sweep(), stdout.Close())
	}
	return p, nil
}

func (p *process) run() error {
	started := make(chan error)
	go func() {
		// The kernel ends the sandbox with the thread that started it, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait()
			close(p.exited)
		}
	}()
	return <-started
}

// end returns once Grok and all that it started are gone.
func (p *process) end() error {
	// The first process of a namespace is reaped only after all the others, and bubblewrap waits for it.
	if pids := p.lineage(); p.sweeper == nil && len(pids) > 1 && syscall.Kill(pids[1], syscall.SIGKILL) == nil {
		select {
		case <-p.exited:
		case <-time.After(5 * time.Second):
		}
	}
	_ = p.cmd.Process.Kill()
	err := p.sweeper.sweep()
	<-p.exited
	return errors.Join(err, p.stdout.Close())
}

func (p *process) running() bool { return p.cmd.Process.Signal(syscall.Signal(0)) == nil }

// lineage returns the process, its first child, and so on down. Only Linux tells the children.
func (p *process) lineage() (pids []int) {
	for pid := p.cmd.Process.Pid; p.running(); {
		pids = append(pids, pid)
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
		if _, err := fmt.Sscan(string(children), &pid); err != nil {
			break
		}
	}
	return pids
}

// lastWords is why Grok exited, once its output has ended.
func (p *process) lastWords() string {
	select {
	case <-p.exited:
		return strings.TrimSpace(p.cmd.ProcessState.String() + " " + p.stderr.String())
	case <-time.After(3 * time.Second):
		return "it closed its output"
	}
}
