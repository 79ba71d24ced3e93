package rig

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// startIsolated only starts cmd: macOS has no network namespaces.
func startIsolated(cmd *exec.Cmd) (endLeftovers func(), err error) {
	return func() {}, cmd.Start()
}

func ordinaryUser() *syscall.SysProcAttr { return nil }

func raiseLoopback() error { return nil }

// Pids returns the live processes of this world whose command line or environment contains text.
// A process belongs to the world whose folder its environment names.
func (w *World) Pids(text string) []int {
	listing, _ := exec.Command("ps", "-xEww", "-o", "pid=,command=").Output()
	var pids []int
	for line := range strings.Lines(string(listing)) {
		number, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if pid, err := strconv.Atoi(number); err == nil && strings.Contains(rest, "HOME="+w.Root+"/") && strings.Contains(rest, text) {
			pids = append(pids, pid)
		}
	}
	return pids
}
