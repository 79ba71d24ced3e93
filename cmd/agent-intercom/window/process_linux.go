package window

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of any descendant whose own parent exits.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// processes lists the running processes by pid.
func processes() map[int]process {
	table := map[int]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		// The program's name comes in brackets, and may itself hold any character.
		afterName := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		p := process{pid: pid}
		var state string
		var group int
		if _, err := fmt.Sscan(afterName, &state, &p.parent, &group, &p.session); err == nil && state != "Z" {
			table[pid] = p
		}
	}
	return table
}
