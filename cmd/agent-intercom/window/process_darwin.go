package window

import "golang.org/x/sys/unix"

// adoptOrphans does nothing, because macOS gives every orphan to launchd. There only its tag leads to one.
func adoptOrphans() error { return nil }

// processes lists the running processes by pid.
func processes() map[int]process {
	const zombie = 5
	table := map[int]process{}
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, info := range infos {
		pid := int(info.Proc.P_pid)
		if session, err := unix.Getsid(pid); err == nil && pid > 0 && info.Proc.P_stat != zombie {
			table[pid] = process{pid: pid, parent: int(info.Eproc.Ppid), session: session}
		}
	}
	return table
}
