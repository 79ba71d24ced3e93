package host

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// startTime is zero for a process that has ended, reaped or not.
func startTime(pid int) int64 {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The program's name comes in brackets, and may itself hold any character.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	const state, started = 0, 19
	if len(fields) <= started || fields[state] == "Z" {
		return 0
	}
	ticks, _ := strconv.ParseInt(fields[started], 10, 64)
	return ticks + 1
}

func commandLine(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(string(line), "\x00")
}

func peerPID(socket int) int {
	peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
