// Package doctor finds out why mail does not arrive or a job does not start.
package doctor

import (
	"context"
	"slices"
	"strings"

	"agent-intercom/internal/check"
)

// Report is all the findings. It is OK if none is a failure.
type Report struct {
	OK     bool            `json:"ok"`
	Checks []check.Finding `json:"checks"`
}

// Examine makes every check that calls no model. With live, it then runs one real job.
func Examine(ctx context.Context, live bool) Report {
	checks := []check.Func{check.One(programs), eachHost, check.One(watches)}
	if wrong := variables(); wrong != nil { // No server would start, or find the others.
		checks = append(checks, check.Known(*wrong))
	} else {
		trip := roundTrip(ctx) // It is timed, so it runs before the others can slow it.
		checks = append(checks, state, link, faults, check.Known(trip))
	}
	findings := check.Together(ctx, checks...)
	if live {
		findings = append(findings, liveJob(ctx))
	}
	return Report{OK: !slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Verdict == check.Fail }), Checks: findings}
}

// failure reports an error. Of one that blames a variable it leaves out the value, which could be a key in the wrong place.
func failure(name check.Name, err error, fix string) check.Finding {
	if variable, _, _ := strings.Cut(err.Error(), " "); strings.HasPrefix(variable, "AGENT_INTERCOM_") {
		return name.Fail(variable+" has a value that the server refuses", "unset "+variable)
	}
	return name.Fail(err.Error(), fix)
}
