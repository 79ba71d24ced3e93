package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Access is what the worker may do below a path.
type Access string

// The kinds of access. A hidden folder looks empty; a hidden file cannot be opened.
const (
	Read   Access = "read"
	Write  Access = "write"
	Hidden Access = "hidden"
)

// Mount gives access to a resolved path. The deepest mount over a path decides; without one it is read-only.
type Mount struct {
	Path   string `json:"path"`
	Access Access `json:"access"`
}

func access(mounts []Mount, path string) Access {
	deepest := Mount{Access: Read}
	for _, m := range mounts {
		if len(m.Path) >= len(deepest.Path) && fspath.Within(path, m.Path) {
			deepest = m
		}
	}
	return deepest.Access
}

// mounts returns the worker's view of the files, parents before children.
func (p *Plan) mounts() []Mount {
	var mounts []Mount
	add := func(a Access, paths ...string) {
		for _, path := range paths {
			mounts = append(mounts, Mount{resolve(path), a})
		}
	}
	addExisting := func(a Access, paths ...string) {
		add(a, slices.DeleteFunc(paths, func(path string) bool { return !exists(path) })...)
	}

	addExisting(Write, "/tmp", "/var/tmp", os.TempDir())
	addExisting(Read, home())
	addExisting(Write, userPaths("MCP_GROK_WRITABLE")...)
	add(Write, p.Home, p.cache)
	addExisting(Read, p.repo.top, p.Origin)
	project := Write
	if p.ReadOnly {
		project = Read
	}
	add(project, append(p.repo.data(), p.Cwd)...)

	add(Hidden, p.privateDirs()...)
	addExisting(Hidden, host.GrokHome())
	addExisting(Hidden, credentials()...)
	add(Hidden, p.Secrets...)
	addExisting(Read, under(host.GrokHome(), "bin", "downloads")...)
	if filepath.IsAbs(p.Program) {
		add(Read, p.Program)
	}

	// An earlier worker may have made a guarded path a link to a hidden one, so these only ever take access away.
	for _, path := range append([]string{host.BinDir()}, p.Guarded...) {
		if exists(path) && access(mounts, resolve(path)) == Write {
			add(Read, path)
		}
	}

	// Of two mounts on one path the later holds.
	slices.Reverse(mounts)
	slices.SortStableFunc(mounts, func(a, b Mount) int { return strings.Compare(a.Path, b.Path) })
	mounts = slices.CompactFunc(mounts, func(a, b Mount) bool { return a.Path == b.Path })
	var needed []Mount
	for _, m := range mounts {
		// A writable mount also pins its folder in place.
		if m.Access == Write || m.Path == home() || m.Access != access(needed, m.Path) {
			needed = append(needed, m)
		}
	}
	return needed
}

// Unwritable returns paths in the project that the sandbox keeps the worker from changing.
// A change to one of them during a run is someone else's.
func (p *Plan) Unwritable() []string {
	if !p.EndsDescendants() { // only bubblewrap makes a path read-only inside a writable one
		return nil
	}
	var paths []string
	for _, m := range p.Mounts {
		if m.Access == Read && slices.Contains(p.Guarded, m.Path) {
			paths = append(paths, m.Path)
		}
	}
	for dir := p.Cwd; p.repo.top != "" && dir != p.repo.top; dir = filepath.Dir(dir) {
		for _, sibling := range children(filepath.Dir(dir)) {
			if sibling != dir && access(p.Mounts, sibling) != Write &&
				!slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Access == Write && fspath.Within(m.Path, sibling) }) {
				paths = append(paths, sibling)
			}
		}
	}
	return paths
}

// privateDirs are our own folders. Prepare creates them, since only what exists can be hidden.
func (p *Plan) privateDirs() []string {
	return append([]string{host.StateDir(), sessionsDir(), cachesDir()}, p.Hide...)
}
