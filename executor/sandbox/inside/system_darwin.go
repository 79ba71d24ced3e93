package inside

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// confine has nothing to add: the Seatbelt profile holds all the limits.
func confine(setup Setup) (Ready, []*os.File, error) {
	return Ready{SocketsBlocked: setup.BlockSockets}, nil, nil
}

func signals(pid int) bool { return !errors.Is(unix.Kill(pid, 0), unix.EPERM) }

// members returns the live processes that the init has started, directly or not. macOS gives orphans to launchd,
// so their parents do not tell. Under the profile they are exactly those that the init may signal, which the probe has confirmed.
// Without it, an orphan is known only by its environment.
func (s *supervisor) members() parents {
	const zombie = 5
	list, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	all := parents{}
	for _, process := range list {
		if process.Proc.P_stat != zombie {
			all[int(process.Proc.P_pid)] = int(process.Eproc.Ppid)
		}
	}
	self := os.Getpid()
	belongs := func(pid int) bool { return pid == self || isMarked(pid) }
	if s.outsider != 0 {
		belongs = func(pid int) bool { return pid > 1 && unix.Kill(pid, 0) == nil }
	}
	roots := map[int]bool{}
	for pid := range all {
		roots[pid] = belongs(pid)
	}
	members := parents{}
	for pid, parent := range all {
		if pid != self && all.descends(pid, func(ancestor int) bool { return roots[ancestor] }) {
			members[pid] = parent
		}
	}
	return members
}

func isMarked(pid int) bool {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid) // The environment follows them.
	mark := os.Getenv(Marker)
	return mark != "" && bytes.Contains(arguments, []byte(Marker+"="+mark+"\x00"))
}

func runMounter() error { return errors.ErrUnsupported }
