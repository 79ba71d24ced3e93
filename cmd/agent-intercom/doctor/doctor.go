// Package doctor finds out why mail does not arrive or a job does not start.
//
// A host that cannot read its settings quotes them, keys and all. So no finding repeats what a host
// printed or a settings file holds: only versions, counts, paths and our own words.
package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. After a warning things work, but less well than they could.
const (
	OK   Verdict = "ok"
	Warn Verdict = "warn"
	Fail Verdict = "fail"
)

// Finding is the outcome of one check. Fix is a command, wherever one can mend it.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
}

// Report is all the findings. It is OK if none is a failure.
type Report struct {
	OK     bool      `json:"ok"`
	Checks []Finding `json:"checks"`
}

// patience bounds the wait for any one program.
const patience = 30 * time.Second

// reinstall mends whatever scripts/install puts in place.
const reinstall = "scripts/install   # in your copy of Agent Intercom"

// Examine makes every check.
func Examine(ctx context.Context) Report {
	checks := []check{one(programs), hosts, one(watches)}
	if wrong := variables(); wrong != nil { // No server would start, or find the others.
		checks = append(checks, known(*wrong))
	} else {
		checks = append(checks, state, known(roundTrip(ctx))) // now, so that the others do not slow it
	}
	findings := together(ctx, checks...)
	return Report{OK: !slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == Fail }), Checks: findings}
}

type check func(context.Context) []Finding

func one(find func(context.Context) Finding) check {
	return func(ctx context.Context) []Finding { return []Finding{find(ctx)} }
}

// failure reports an error. Of one that blames a variable it leaves out the value, which could be a key in the wrong place.
func failure(check string, err error, fix string) Finding {
	if variable, _, _ := strings.Cut(err.Error(), " "); strings.HasPrefix(variable, "AGENT_INTERCOM_") {
		return Finding{check, Fail, variable + " has a value that the server refuses", "unset " + variable}
	}
	return Finding{check, Fail, err.Error(), fix}
}

func known(findings ...Finding) check {
	return func(context.Context) []Finding { return findings }
}

// together runs checks side by side, and keeps their order.
func together(ctx context.Context, checks ...check) []Finding {
	found := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, run := range checks {
		running.Go(func() { found[i] = run(ctx) })
	}
	running.Wait()
	return slices.Concat(found...)
}

func output(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	return cmd.Output()
}

// answers decodes what a program prints, whatever its exit status.
func answers(ctx context.Context, into any, dir, program string, args ...string) bool {
	out, _ := output(ctx, dir, program, args...)
	return json.Unmarshal(out, into) == nil
}

// versionOf is the first version number that a program prints.
func versionOf(ctx context.Context, program string) (string, error) {
	out, err := output(ctx, "", program, "--version")
	if number := regexp.MustCompile(`\d+\.\d+\.\d+`).Find(out); err == nil && number != nil {
		return string(number), nil
	}
	return "", errors.Join(err, errors.New("no version"))
}
