package host

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// processInfo gives a start time of zero for a process that has ended, reaped or not.
func processInfo(pid int) (started int64, parent int) {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return 0, 0
	}
	return info.Proc.P_starttime.Nano(), int(info.Eproc.Ppid)
}

func commandLine(pid int) []string {
	arguments, _ := startedWith(pid)
	return arguments
}

func environment(pid int) []string {
	_, variables := startedWith(pid)
	return variables
}

func startedWith(pid int) (arguments, variables []string) {
	// The layout is the count, the program's path, padding, the arguments and the environment.
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(len(words), int(binary.NativeEndian.Uint32(raw)))
	return words[:count], words[count:]
}

func peerPID(socket int) int {
	pid, _ := unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid
}
