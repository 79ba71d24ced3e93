package inside

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// confine makes the init the keeper of all its descendants, and returns the mount namespace.
func confine(setup Setup) (Ready, []*os.File, error) {
	// Without a process namespace, orphans would otherwise go to the system's init.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return Ready{}, nil, err
	}
	namespace, err := os.Open("/proc/self/ns/mnt")
	if err != nil {
		return Ready{}, nil, err
	}
	// This keeps commands from opening the init's executable and connections through /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return Ready{}, nil, err
	}
	return Ready{SocketsBlocked: setup.BlockSockets && blockSockets(setup.OpenSockets) == nil}, []*os.File{namespace}, nil
}

// blockSockets has Landlock refuse connections to the socket files of processes that the init did not start.
// A kernel before version 9 of Landlock does not know that right, and gives an error.
func blockSockets(open []string) error {
	// A ruleset forbids moving a file to another folder unless it allows that by name.
	rights := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rights)), unsafe.Sizeof(rights), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	if err := allow(ruleset, "/", unix.LANDLOCK_ACCESS_FS_REFER); err != nil {
		return err
	}
	for _, path := range open {
		if err := allow(ruleset, path, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX); err != nil {
			return err
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, unix.LANDLOCK_RESTRICT_SELF_TSYNC, 0); errno != 0 {
		return errno
	}
	return nil
}

func allow(ruleset uintptr, path string, right uint64) error {
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: right, Parent_fd: int32(file)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// signals reports whether processes outside are in reach. They are unless the init has a process namespace, in which their ids mean nothing.
func signals(int) bool { return os.Getpid() != 1 }

// members returns the init's descendants. A zombie counts, since one whose other threads are still ending has not yet handed over its children.
func (s *supervisor) members() parents {
	all := parents{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // It is empty if the process has ended.
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		var state string
		var parent int
		if _, err := fmt.Sscan(string(afterName), &state, &parent); err == nil {
			all[pid] = parent
		}
	}
	self := os.Getpid()
	members := maps.Clone(all)
	maps.DeleteFunc(members, func(pid, _ int) bool {
		return pid == self || !all.descends(pid, func(ancestor int) bool { return ancestor == self })
	})
	return members
}
