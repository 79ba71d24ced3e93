package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
)

// profileName names our sandbox profile. The private home's definition beats a project's of the same name.
const profileName = "agent-intercom"

// Profile is a profile in Grok's sandbox.toml.
type Profile struct {
	Extends         string   `json:"extends" toml:"extends"`
	RestrictNetwork bool     `json:"restrictNetwork" toml:"restrict_network"`
	ReadWrite       []string `json:"readWrite,omitempty" toml:"read_write"`
	Deny            []string `json:"deny,omitempty" toml:"deny"`
}

// profile says the mounts again in Grok's terms. Where there is no bubblewrap it must do the hiding too.
func (p *Plan) profile(goos string) Profile {
	profile := Profile{Extends: "workspace", RestrictNetwork: !p.Network}
	if p.ReadOnly {
		profile.Extends = "read-only"
	}
	for _, m := range p.Mounts {
		switch {
		case m.Access == Write && goos == "linux" && strings.ContainsAny(m.Path, "*?["):
			// Grok skips such a path. A wider grant does no harm, since the mounts decide.
			profile.ReadWrite = append(profile.ReadWrite, filepath.Dir(m.Path[:strings.IndexAny(m.Path, "*?[")]))
		case m.Access == Write:
			profile.ReadWrite = append(profile.ReadWrite, m.Path)
		case m.Access == Hidden && goos != "linux":
			profile.Deny = append(profile.Deny, p.denials(m.Path)...)
		}
	}
	if goos == "linux" {
		profile.ReadWrite = append(profile.ReadWrite, "/dev/shm") // bubblewrap's own, for semaphores
	}
	return profile
}

// denials covers a hidden path with deny entries, which allow no exception below them.
func (p *Plan) denials(path string) []string {
	if access(p.Mounts, path) != Hidden {
		return nil
	}
	if !slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Access != Hidden && fspath.Within(m.Path, path) }) {
		// Grok reads these characters as a glob and has no escape for them.
		return []string{strings.NewReplacer("[", "?", "]", "?", "*", "?").Replace(path)}
	}
	var entries []string
	for _, child := range children(path) {
		entries = append(entries, p.denials(child)...)
	}
	return entries
}
