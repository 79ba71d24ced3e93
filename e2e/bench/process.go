package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"agent-intercom/e2e/rig"
)

// output is a running command whose lines are read.
type output struct {
	*exec.Cmd
	world *rig.World
	lines *bufio.Scanner
}

func startReading(w *rig.World, program string, args ...string) *output {
	command := w.Command(program, args...)
	stdout, err := command.StdoutPipe()
	w.Check(err)
	w.Check(command.Start())
	return &output{command, w, bufio.NewScanner(stdout)}
}

// awaitLine fails if the command ends first, which would otherwise pass for a very quick line.
func (o *output) awaitLine() {
	if !o.lines.Scan() {
		o.world.Check(fmt.Errorf("%s has ended without a line", o.Cmd))
	}
}

// resident prints the memory that some processes hold together.
func (b *bench) resident(name string, pids ...int) {
	kilobytes := 0
	for _, pid := range pids {
		size, err := strconv.Atoi(strings.TrimSpace(b.Run("ps", "-o", "rss=", "-p", strconv.Itoa(pid))))
		b.Check(err)
		kilobytes += size
	}
	b.figure(name, float64(kilobytes)*1024/1e6, "MB")
}

// cpuTime sums the threads' time on a processor. It needs Linux.
func (b *bench) cpuTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		b.Check(err)
		for _, thread := range threads {
			var spent time.Duration
			_, err := fmt.Sscan(b.Read(fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, thread.Name())), &spent)
			b.Check(err)
			total += spent
		}
	}
	return total
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// peakMemory is the most megabytes that a process has held, or zero once it has ended. It needs Linux.
func peakMemory(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := highWater.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kilobytes, _ := strconv.Atoi(string(match[1]))
	return float64(kilobytes) * 1024 / 1e6
}
