package inside

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// The files that the init inherits.
const (
	controlFile = 3 // the connection to the job
	ProgramFile = 4 // on Linux, its own executable, which the sandbox may not show at any path
)

// supervisor is the state of the init.
type supervisor struct {
	// outsider is a process beyond the sandbox, or 0 if there is no sandbox.
	outsider int

	mu       sync.Mutex
	commands map[int]chan syscall.WaitStatus // by process id
}

// runInit serves the job until the job closes its connection or dies, and then ends every process that it has started.
func runInit() error {
	runtime.GOMAXPROCS(1)
	syscall.CloseOnExec(ProgramFile)
	control, err := connection(os.NewFile(controlFile, "control"))
	if err != nil {
		return err
	}
	// A careless pkill must not end the sandbox. The signals are caught and not ignored, since commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	if err := setUp(control); err != nil {
		return err
	}
	var probe Probe
	if _, err := Receive(control, &probe); err != nil {
		return err
	}
	breaches := probe.run()
	if err := Send(control, breaches); err != nil || len(breaches) > 0 {
		return err
	}

	s := &supervisor{outsider: probe.Outsider, commands: map[int]chan syscall.WaitStatus{}}
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, syscall.SIGCHLD)
	go s.reap(childEnded)
	for {
		var command Command
		files, err := Receive(control, &command)
		if err != nil {
			s.mu.Lock()
			clear(s.commands)
			s.mu.Unlock()
			s.killAllBut(nil)
			return nil //nolint:nilerr // The job has gone, which is how every init ends.
		}
		go s.serve(command, files)
	}
}

func setUp(control *net.UnixConn) error {
	var setup Setup
	if _, err := Receive(control, &setup); err != nil {
		return err
	}
	var files []*os.File
	defer func() { CloseAll(files) }()
	for _, address := range setup.Listen {
		file, err := listen(address)
		if err != nil {
			return errors.Join(err, Send(control, Ready{Error: err.Error()}))
		}
		files = append(files, file)
	}
	ready, more, err := confine(setup)
	if err != nil {
		return err
	}
	files = append(files, more...)
	return Send(control, ready, files...)
}

func listen(address string) (*os.File, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.(*net.TCPListener).File()
}

// serve runs one command to its end.
func (s *supervisor) serve(command Command, files []*os.File) {
	job, err := connection(files[0])
	if err != nil {
		CloseAll(files[1:])
		return
	}
	defer job.Close()
	earlier := s.members()
	pid, ended, err := s.start(command, files[1:])
	if err != nil {
		_ = Send(job, Exit{Code: 127, Error: err.Error()}) // If the job has gone, so will the init.
		return
	}
	cancelled := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, job)
		close(cancelled)
	}()
	var status syscall.WaitStatus
	select {
	case status = <-ended:
	case <-cancelled:
		_ = syscall.Kill(-pid, syscall.SIGKILL) // It may have ended just now.
		status = <-ended
	}
	s.killAllBut(earlier)
	exit := Exit{Code: status.ExitStatus()}
	if status.Signaled() {
		exit.Code = 128 + int(status.Signal())
	}
	_ = Send(job, exit)
}

// start starts a command in a session of its own, away from any terminal. It closes stdio.
func (s *supervisor) start(command Command, stdio []*os.File) (int, <-chan syscall.WaitStatus, error) {
	defer CloseAll(stdio)
	program, err := exec.LookPath(command.Args[0])
	if err != nil {
		return 0, nil, err
	}
	attributes := &syscall.ProcAttr{Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, file := range stdio {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	s.mu.Lock() // The process must be in the map before reap can see it end.
	defer s.mu.Unlock()
	pid, err := syscall.ForkExec(program, command.Args, attributes)
	if err != nil {
		return 0, nil, fmt.Errorf("starting %s in %s: %w", program, command.Dir, err)
	}
	ended := make(chan syscall.WaitStatus, 1)
	s.commands[pid] = ended
	return pid, ended, nil
}

// reap collects every child that ends: the commands, and the orphans that the init inherits.
func (s *supervisor) reap(childEnded <-chan os.Signal) {
	for range childEnded {
		s.mu.Lock()
		for {
			var status syscall.WaitStatus
			pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil) // Its error means that there is no child.
			if pid <= 0 {
				break
			}
			if ended, ok := s.commands[pid]; ok {
				ended <- status
				delete(s.commands, pid)
			}
		}
		s.mu.Unlock()
	}
}

// parents gives the parent of each process.
type parents map[int]int

// descends reports whether pid, or one of its ancestors, is a match.
func (p parents) descends(pid int, matches func(int) bool) bool {
	for range len(p) + 1 { // The list is not taken at one instant, so it could hold a cycle.
		if matches(pid) {
			return true
		}
		pid = p[pid]
	}
	return false
}

// killAllBut kills the sandbox's processes, except the spared ones, the running commands and their descendants.
func (s *supervisor) killAllBut(spared parents) {
	const giveUp = 3 * time.Second // A process that waits for a dead disk cannot be killed.
	for start := time.Now(); time.Since(start) < giveUp; time.Sleep(time.Millisecond) {
		if s.killOnce(spared) == 0 {
			return
		}
	}
}

func (s *supervisor) killOnce(spared parents) (killed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := s.members()
	stays := func(pid int) bool {
		_, isSpared := spared[pid]
		return isSpared || s.commands[pid] != nil
	}
	for pid := range members {
		if !members.descends(pid, stays) && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}
