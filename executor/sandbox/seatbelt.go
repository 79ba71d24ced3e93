package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
)

// seatbelt is the plan as a macOS sandbox profile, in which the last rule that matches decides.
// temp is the run's own temp folder. A hidden file cannot be made to read as empty there, so opening it fails.
func (p *Plan) seatbelt(temp string) string {
	var profile strings.Builder
	rule := func(format string, paths ...string) {
		quoted := make([]any, len(paths))
		for i, path := range paths {
			quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
		}
		fmt.Fprintf(&profile, format+"\n", quoted...)
	}
	rule(`(version 1)`)
	rule(`(allow default)`)
	rule(`(deny signal)`)
	rule(`(allow signal (target same-sandbox))`)
	rule(`(deny lsopen appleevent-send job-creation)`) // Each of these has a program outside act for a command.
	rule(`(deny file-write*)`)
	rule(`(allow file-write* (subpath "/dev") (subpath %s))`, temp)
	for _, m := range p.Mounts {
		switch m.Access {
		case Write:
			rule(`(allow file-read-data file-write* (subpath %s))`, m.Path)
		case Read:
			rule(`(allow file-read-data (subpath %s))`, m.Path)
			rule(`(deny file-write* (subpath %s))`, m.Path)
		default:
			rule(`(deny file-read-data file-write* (subpath %s))`, m.Path)
		}
	}
	// Rules go by path, so a folder above a guarded or hidden path must not be renamed.
	for _, dir := range p.unmovable() {
		rule(`(deny file-write-unlink (literal %s))`, dir)
	}
	if p.Network {
		return profile.String()
	}
	rule(`(deny network*)`)
	rule(`(allow network-bind network-inbound (local ip "localhost:*"))`)
	rule(`(allow network-outbound (remote ip "localhost:*"))`)
	for _, dir := range append([]string{temp, p.Dir}, p.openSockets()...) {
		rule(`(allow network-bind network-inbound (local unix-socket (subpath %s)))`, dir)
		rule(`(allow network-outbound (remote unix-socket (subpath %s)))`, dir)
	}
	return profile.String()
}

// unmovable returns the writable folders that hold a path with less access.
func (p *Plan) unmovable() (dirs []string) {
	for _, m := range p.Mounts {
		for dir := filepath.Dir(m.Path); m.Access != Write && access(p.Mounts, dir) == Write; dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return sortedSet(dirs)
}
