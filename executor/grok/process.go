package grok

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agent-intercom/executor/contain"
	"agent-intercom/internal/excerpt"
)

// process is a running Grok. Neither it nor anything it starts outlives kill, or this program.
type process struct {
	stdin  io.WriteCloser
	stdout *os.File
	exited chan struct{}

	cmd     *exec.Cmd
	stderr  *excerpt.Buffer
	sweeper *sweeper // nil under a process namespace
}

func startProcess(plan *contain.Plan) (*process, error) {
	command := plan.Command()
	p := &process{cmd: exec.Command(command[0], command[1:]...), stderr: excerpt.New(maxDetail), exited: make(chan struct{})}
	if p.cmd.Err != nil { // Grok's own program was found before
		return nil, fail(NoSandbox, command[0]+" is not on PATH")
	}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = plan.Cwd, plan.Env.ForGrok(), p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal and its signals
	p.cmd.WaitDelay = time.Second

	// Not StdoutPipe: Wait would close that with Grok's last lines unread.
	stdout, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writeEnd.Close()
	p.stdout, p.cmd.Stdout = stdout, writeEnd
	if p.stdin, err = p.cmd.StdinPipe(); err == nil && !plan.EndsDescendants() {
		p.sweeper, err = startSweeper(plan.SessionID)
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

// kill returns once Grok and all that it started are gone.
func (p *process) kill() error {
	// The first process of a namespace is reaped only after all the others, and bubblewrap waits for it.
	if first, err := p.namespaceInit(); err == nil && first.Kill() == nil {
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

func (p *process) namespaceInit() (*os.Process, error) {
	if p.sweeper != nil || p.cmd.Process.Signal(syscall.Signal(0)) != nil {
		return nil, os.ErrProcessDone
	}
	child, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", p.cmd.Process.Pid))
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(child)))
	if err != nil {
		return nil, err
	}
	return os.FindProcess(pid)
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

// sweeper stands in for a process namespace on macOS and without a sandbox. Grok gives each command a session
// of its own, out of reach of a signal to its group. So a shell waits for its input to close, as it also does
// when this program is killed, and then kills every process whose environment has the worker's mark.
type sweeper struct {
	cmd   *exec.Cmd
	input io.Closer
}

const sweepScript = `
marked() {
	if [ -r /proc/self/environ ]; then
		grep -lszxF "$1=$2" /proc/[0-9]*/environ | cut -d/ -f3
	else
		ps axeww -o pid= -o command= | awk -v name="$1" -v id="$2" 'index($0, name "=" id) { print $1 }'
	fi
}
read -r _
for _ in 1 2 3 4 5 6 7 8 9; do
	pids=$(marked "$@")
	[ -n "$pids" ] || exit 0
	kill -9 $pids
done`

func startSweeper(sessionID string) (*sweeper, error) {
	cmd := exec.Command("/bin/sh", "-c", sweepScript, "sweeper", contain.Marker, sessionID)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	return &sweeper{cmd, input}, nil
}

func (s *sweeper) sweep() error {
	if s == nil {
		return nil
	}
	return errors.Join(s.input.Close(), s.cmd.Wait())
}
