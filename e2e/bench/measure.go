package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agent-intercom/e2e/rig"
)

// bench is what a scenario works with.
type bench struct {
	*rig.World
	rig.T
}

// subject is something to time. Each call of sample gives one duration.
type subject struct {
	name   string
	sample func() time.Duration
}

// in returns the same bench with another world.
func (b *bench) in(w *rig.World) *bench { return &bench{w, b.T} }

func timeOf(run func()) time.Duration {
	start := time.Now()
	run()
	return time.Since(start)
}

// timed is a subject whose every part counts.
func timed(name string, run func()) subject {
	return subject{name, func() time.Duration { return timeOf(run) }}
}

// between times run, and then tidies up outside the time.
func between(name string, run, tidy func()) subject {
	return subject{name, func() time.Duration {
		defer tidy()
		return timeOf(run)
	}}
}

// serverStart is a subject that starts an MCP server, until it has answered initialize.
func (b *bench) serverStart(name, program string, args ...string) subject {
	var server *rig.Client
	return between(name, func() { server = b.MCP("bench", program, args...) }, func() { server.Close() })
}

// process is a subject that runs a command to a successful end, with input on its stdin.
func (b *bench) process(name, input, program string, args ...string) subject {
	return subject{name, func() time.Duration {
		cmd := b.Command(program, args...)
		cmd.Stdin = strings.NewReader(input)
		start := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return time.Since(start)
	}}
}

// spawnFloor is the floor of anything that starts a process.
func (b *bench) spawnFloor() subject { return b.process("process spawn", "", "true") }

const rowFormat = "  %-52s %10s %10s %8v  %s\n"

// compare prints the median of each subject, and its ratio to the first: a floor or a peer.
// After one round of warming up, the subjects take turns, so that a change in load touches them alike.
func (b *bench) compare(rounds int, subjects ...subject) {
	if *quick {
		rounds = max(1, rounds/10)
	}
	samples := make([][]time.Duration, len(subjects))
	for range rounds + 1 {
		for i, s := range subjects {
			samples[i] = append(samples[i], s.sample())
		}
	}
	var base time.Duration
	for i, s := range subjects {
		sorted := slices.Sorted(slices.Values(samples[i][1:]))
		median, ratio := sorted[rounds/2], ""
		if i == 0 {
			base = median
		} else {
			ratio = fmt.Sprintf("%.2f × %s", float64(median)/float64(base), subjects[0].name)
		}
		fmt.Printf(rowFormat, s.name, milliseconds(median), milliseconds(sorted[rounds*9/10]), rounds, ratio)
	}
}

// beside compares ours with each peer that was given, one at a time.
func (b *bench) beside(rounds int, ours subject, theirs ...[]subject) {
	for _, peer := range slices.Concat(theirs...) {
		b.compare(rounds, ours, peer)
	}
}

// figure prints a measure that is not a time, such as memory or a rate.
func (b *bench) figure(name string, value float64, unit string) {
	fmt.Printf(rowFormat, name, fmt.Sprintf("%.1f %s", value, unit), "", "", "")
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
