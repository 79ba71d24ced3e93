package host

// Process names one run of a program. The start time guards against reuse of the pid.
type Process struct {
	PID     int   `json:"pid"`
	Started int64 `json:"started"`
}

// FindProcess returns the process that has pid now. If there is none, the result is never alive.
func FindProcess(pid int) Process { return Process{PID: pid, Started: startTime(pid)} }

// Alive reports whether the process still runs.
func (p Process) Alive() bool { return p.Started != 0 && startTime(p.PID) == p.Started }
