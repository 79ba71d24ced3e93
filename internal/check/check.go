// Package check holds the findings of `doctor`, and what its checks need in order to question other programs.
//
// A host that cannot read its settings quotes them, keys and all. So no finding repeats what a host
// printed or a settings file holds: only versions, counts, paths and our own words.
package check

import (
	"context"
	"slices"
	"sync"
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

// Reinstall is the Fix for whatever scripts/install puts in place.
const Reinstall = "scripts/install   # in your copy of Agent Intercom"

// Name is the name of a check, and makes its findings.
type Name string

// OK finds that all is well.
func (n Name) OK(detail string) Finding { return Finding{string(n), OK, detail, ""} }

// Warn finds that something works less well than it could.
func (n Name) Warn(detail, fix string) Finding { return Finding{string(n), Warn, detail, fix} }

// Fail finds that something does not work.
func (n Name) Fail(detail, fix string) Finding { return Finding{string(n), Fail, detail, fix} }

// Func makes some checks.
type Func func(context.Context) []Finding

// One makes a single check.
func One(find func(context.Context) Finding) Func {
	return func(ctx context.Context) []Finding { return []Finding{find(ctx)} }
}

// Known gives findings that have been made already.
func Known(findings ...Finding) Func {
	return func(context.Context) []Finding { return findings }
}

// Together runs checks side by side, and keeps their order.
func Together(ctx context.Context, checks ...Func) []Finding {
	found := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, run := range checks {
		running.Go(func() { found[i] = run(ctx) })
	}
	running.Wait()
	return slices.Concat(found...)
}
