package host

import (
	"iter"
	"net"
)

// Process names one run of a program. The start time guards against reuse of the pid.
type Process struct {
	PID     int   `json:"pid"`
	Started int64 `json:"started"`
}

// FindProcess returns the process that has pid now. If there is none, the result is never alive.
func FindProcess(pid int) Process {
	started, _ := processInfo(pid)
	return Process{PID: pid, Started: started}
}

// Lineage yields the process with this pid, its parent, and so on up to the first process.
func Lineage(pid int) iter.Seq[Process] {
	return func(yield func(Process) bool) {
		for next := pid; next > 0; {
			started, parent := processInfo(next)
			if started == 0 || !yield(Process{PID: next, Started: started}) {
				return
			}
			next = parent
		}
	}
}

// Alive reports whether the process still runs.
func (p Process) Alive() bool { return p.Started != 0 && FindProcess(p.PID) == p }

// Arguments is the process's command line, with the program first.
func (p Process) Arguments() []string { return commandLine(p.PID) }

// Listener is the pid of the process behind a Unix socket, or 0.
func Listener(socket string) (pid int) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return 0
	}
	defer conn.Close()
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) { pid = peerPID(int(descriptor)) })
	}
	return pid
}
