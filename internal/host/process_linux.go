package host

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// processInfo gives a start time of zero for a process that has ended, reaped or not.
func processInfo(pid int) (started int64, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The program's name comes in brackets, and may itself hold any character.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	const stateField, parentField, startField = 0, 1, 19
	if len(fields) <= startField || fields[stateField] == "Z" {
		return 0, 0
	}
	ticks, _ := strconv.ParseInt(fields[startField], 10, 64)
	parent, _ = strconv.Atoi(fields[parentField])
	return ticks + 1, parent
}

func commandLine(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(string(line), "\x00")
}

func environment(pid int) []string {
	entries, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return strings.Split(string(entries), "\x00")
}

func peerPID(socket int) int {
	peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
