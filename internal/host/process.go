package host

import (
	"iter"
	"net"
	"path/filepath"
	"slices"
	"strings"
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

// Name is the last element of the name by which the process was started.
func (p Process) Name() string {
	if words := p.Arguments(); len(words) > 0 {
		return filepath.Base(words[0])
	}
	return ""
}

// HasFlag reports whether the command line has one of these flags, with or without a value, before any "--".
func (p Process) HasFlag(flags ...string) bool {
	words := p.Arguments()
	if end := slices.Index(words, "--"); end >= 0 {
		words = words[:end]
	}
	return slices.ContainsFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains(flags, name)
	})
}

// FlagValue is the value of a flag on the command line, or "".
func (p Process) FlagValue(flag string) string {
	words := p.Arguments()
	for i, word := range words {
		if value, joined := strings.CutPrefix(word, flag+"="); joined {
			return value
		}
		if word == flag && i+1 < len(words) {
			return words[i+1]
		}
	}
	return ""
}

// Getenv is the value that a variable had when the process started. It is empty for another user's process.
func (p Process) Getenv(name string) string {
	for _, entry := range environment(p.PID) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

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
