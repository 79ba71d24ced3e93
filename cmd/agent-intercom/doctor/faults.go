package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agent-intercom/internal/check"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

const (
	// A fault that has not recurred for faultAge is taken to have passed.
	faultAge    = 24 * time.Hour
	faultsShown = 5
)

// faults shows the latest errors of background work, which had no caller to tell.
func faults(context.Context) (findings []check.Finding) {
	const name check.Name = "background"
	dir := host.StateDir()
	recent := slices.DeleteFunc(faultlog.Read(dir), func(f faultlog.Fault) bool { return time.Since(f.Last) > faultAge })
	if len(recent) == 0 {
		return []check.Finding{name.OK("no error in the last day")}
	}
	for _, fault := range recent[max(0, len(recent)-faultsShown):] {
		detail := fmt.Sprintf("%s failed at %s (%d in all): %s", fault.Work, fault.Last.Local().Format(time.TimeOnly), fault.Count, fault.Error)
		findings = append(findings, name.Warn(detail, "cat "+host.ShellWord(faultlog.Path(dir))))
	}
	return findings
}
