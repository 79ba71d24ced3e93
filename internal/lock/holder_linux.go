package lock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Holder is the pid of the process that has the exclusive lock at path, or zero if that cannot be found out.
func Holder(path string) int {
	wanted, err := os.Stat(path)
	if err != nil {
		return 0
	}
	locks, _ := os.ReadFile("/proc/locks") // Without it there is no holder to name.
	for line := range strings.Lines(string(locks)) {
		// A holder's line is "1: FLOCK ADVISORY WRITE PID DEVICE:INODE 0 EOF". A waiter's has one more field at the start.
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" || fields[3] != "WRITE" {
			continue
		}
		pid, _ := strconv.Atoi(fields[4])
		if strings.HasSuffix(fields[5], fmt.Sprint(":", wanted.Sys().(*syscall.Stat_t).Ino)) && hasOpen(pid, wanted) {
			return pid
		}
	}
	return 0
}

// hasOpen stands in for comparing devices, whose numbers in /proc/locks differ from stat's on some file systems.
func hasOpen(pid int, wanted os.FileInfo) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		file, err := os.Stat(descriptor)
		return err == nil && os.SameFile(file, wanted)
	})
}
