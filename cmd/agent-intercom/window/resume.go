package window

import (
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// resumeByName turns `--resume NAME` into the id of the session in this folder that last had the name.
// The host would refuse a title that several sessions have had, and does not know a name that came with a window.
func resumeByName(w *Window, kind host.Kind) {
	flag, name := w.option("-r", "--resume")
	if name == "" {
		return
	}
	var last presence.Owner
	for _, seat := range presence.Root(host.StateDir()).Seats() {
		owner := seat.Owner().Read()
		hadName := owner.Host == kind && !owner.Abandoned && strings.EqualFold(owner.GivenName, name)
		if hadName && fspath.Resolve(owner.Cwd) == fspath.Resolve(w.Cwd) && owner.ShownAt > last.ShownAt {
			last = owner
		}
	}
	if last.ID == "" {
		return
	}
	for i, word := range w.Options {
		switch {
		case word == flag+"="+name:
			w.Options[i] = flag + "=" + last.ID
		case word == name && i > 0 && w.Options[i-1] == flag:
			w.Options[i] = last.ID
		}
	}
}
