package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Access is what commands may do below a path.
type Access string

// The kinds of access.
const (
	Read   Access = "read"
	Write  Access = "write"
	Hidden Access = "hidden" // A folder or file is empty and read-only.
	// Redacted is a settings file that reads as itself without its credentials.
	Redacted Access = "redacted"
	// Private is a folder that starts empty and vanishes with the sandbox.
	Private Access = "private"
	// Layered is a folder of the user's whose changes go to a layer of our own.
	Layered Access = "layered"
)

// Mount gives access to a path. The deepest mount over a path decides; without one it is read-only.
type Mount struct {
	Path   string `json:"path"`
	Access Access `json:"access"`
	// Source is what is shown at Path, if that is not Plan.Outside of it.
	Source string `json:"source,omitempty"`
}

func access(mounts []Mount, path string) Access { return mountOver(mounts, path).Access }

// mountOver returns the mount that decides for a path.
func mountOver(mounts []Mount, path string) Mount {
	deepest := Mount{Access: Read}
	for _, m := range mounts {
		if len(m.Path) >= len(deepest.Path) && fspath.Within(path, m.Path) {
			deepest = m
		}
	}
	return deepest
}

// view collects a plan's mounts. Of two on one path, the later holds.
type view struct {
	plan   *Plan
	mounts []Mount
}

func (v *view) add(a Access, paths ...string) {
	for _, path := range paths {
		v.mounts = append(v.mounts, Mount{Path: v.plan.Seen(resolve(path)), Access: a})
	}
}

func (v *view) addExisting(a Access, paths ...string) {
	for _, path := range paths {
		if path != "" && exists(v.plan.Outside(resolve(path))) {
			v.add(a, path)
		}
	}
}

// reveal makes a path readable if one of these kinds of mount covers it. That is done for the path
// as it is written too, since a link in a covered folder is itself not there.
func (v *view) reveal(path string, covered ...Access) {
	if !filepath.IsAbs(path) || !exists(path) {
		return
	}
	target, written := resolve(path), filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	isCovered := func(path string) bool {
		return slices.Contains(covered, access(v.mounts, path)) && !slices.ContainsFunc(v.mounts, func(m Mount) bool { return m.Path == path })
	}
	if isCovered(target) {
		v.mounts = append(v.mounts, Mount{Path: target, Access: Read})
	}
	if isCovered(written) && access(v.mounts, target) != Hidden {
		v.mounts = append(v.mounts, Mount{Path: written, Access: Read, Source: target})
	}
}

// mounts returns the sandbox's view of the files, parents before children.
func (p *Plan) mounts() []Mount {
	v := &view{plan: p}
	v.addTempFolders()
	v.addExisting(Read, home())
	v.addProject()
	v.add(Hidden, p.privateDirs()...)
	v.add(Hidden, p.credentials()...)
	v.add(Redacted, p.unlessOpened(registrySettings())...)
	v.addSecrets()
	v.add(Read, p.supportDir())
	v.add(Write, append([]string{p.cacheDir()}, p.Needs.Write...)...)
	v.addGrantedWrites()
	for _, path := range slices.Concat(p.readable(), p.Needs.Read) {
		v.reveal(path, Hidden, Private)
	}
	v.addCaches()
	for _, path := range append(p.Env.toolchainPaths(), p.Needs.Programs...) {
		v.reveal(path, Private)
	}
	// An earlier worker may have made a guarded path a link to a hidden one, so these only ever take access away.
	for _, path := range append([]string{host.BinDir()}, p.Guarded...) {
		if a := access(v.mounts, p.Seen(resolve(path))); a == Write || a == Layered {
			v.addExisting(Read, path)
		}
	}
	return v.needed()
}

func (v *view) addTempFolders() {
	p := v.plan
	if !p.canMount {
		// Without mounts these cannot be private. The last is where macOS keeps each user's temp files.
		v.addExisting(Write, "/tmp", "/var/tmp", "/var/folders")
		return
	}
	v.add(Private, "/dev")
	v.addExisting(Private, "/tmp", "/var/tmp")
	// A TMPDIR elsewhere stays the user's, who may have chosen it for its size.
	if temp := resolve(os.TempDir()); access(v.mounts, temp) == Private {
		v.addExisting(Private, temp)
	} else {
		v.addExisting(Write, temp)
	}
	if p.Network { // The sockets in /run stay in reach.
		for _, socket := range listeningSockets(p.Cwd) {
			v.reveal(socket, Private)
		}
		return
	}
	v.addExisting(Private, "/run", "/var/run", p.Env["XDG_RUNTIME_DIR"])
	for _, path := range []string{"/run/current-system", "/run/opengl-driver"} { // NixOS keeps its programs there.
		v.reveal(path, Private)
	}
}

func (v *view) addProject() {
	p := v.plan
	if p.Copy != nil {
		if !p.copyMounted {
			v.add(Hidden, p.Copy.Project)
		}
		v.add(Read, p.Copy.Root)
		v.addExisting(Read, p.Copy.History)
	}
	v.addExisting(Read, p.repo.Root)
	project := Write
	if p.ReadOnly {
		project = Read
	}
	v.add(project, append(p.repo.data(), p.Dir)...)
	if p.copyMounted {
		v.mounts = append(v.mounts, p.borrowedMounts()...)
	}
}

func (v *view) addSecrets() {
	p := v.plan
	v.add(Hidden, p.Secrets...)
	if p.Copy == nil {
		return
	}
	for _, path := range p.emptySecrets() {
		v.mounts = append(v.mounts, Mount{Path: p.Seen(path), Access: Hidden})
	}
}

// addGrantedWrites takes a path that does not exist too, since Start creates it. It leaves out one that is missing
// in a Copy, or that cannot be created, such as a folder on a disk that is not plugged in.
func (v *view) addGrantedWrites() {
	for _, path := range v.plan.writable() {
		target := resolve(path)
		switch {
		case v.plan.Outside(target) != target, fspath.Within(target, "/dev"), !canCreate(target):
			v.addExisting(Write, path)
		case v.plan.Copy == nil || !fspath.Within(target, v.plan.Copy.Project):
			v.add(Write, path)
		}
	}
}

// needed sorts the mounts and drops those that change nothing.
func (v *view) needed() (needed []Mount) {
	slices.Reverse(v.mounts)
	slices.SortStableFunc(v.mounts, func(a, b Mount) int { return strings.Compare(a.Path, b.Path) })
	for _, m := range slices.CompactFunc(v.mounts, func(a, b Mount) bool { return a.Path == b.Path }) {
		isCopy := v.plan.copyMounted && m.Path == v.plan.Copy.Project
		// A writable mount also keeps its folder from being moved.
		if m.Access == Write || m.Access == Private || m.Source != "" || isCopy || m.Path == home() || m.Access != access(needed, m.Path) {
			needed = append(needed, m)
		}
	}
	return needed
}

// Unwritable returns paths in the project that the sandbox keeps the worker from changing.
// A change to one of them during a run is someone else's.
func (p *Plan) Unwritable() []string {
	if !p.Sandboxed {
		return nil
	}
	var paths []string
	for _, m := range p.Mounts {
		if m.Access == Read && slices.Contains(p.Guarded, m.Path) {
			paths = append(paths, m.Path)
		}
	}
	for dir := p.Cwd; p.repo.Root != "" && dir != p.repo.Root && fspath.Within(dir, p.repo.Root); dir = filepath.Dir(dir) {
		for _, sibling := range children(filepath.Dir(dir)) {
			if sibling != dir && access(p.Mounts, sibling) != Write &&
				!slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Access == Write && fspath.Within(m.Path, sibling) }) {
				paths = append(paths, sibling)
			}
		}
	}
	return paths
}

// privateDirs are our own folders. Start creates them, since only what exists can be hidden.
func (p *Plan) privateDirs() []string {
	return append([]string{host.StateDir(), sessionsDir(), cachesDir()}, p.Hide...)
}

// pinned returns the folders above unwritable paths, parents first. A worker could otherwise move one aside and fill its place.
// In a Copy that gains it nothing, since the user runs no command there.
func (p *Plan) pinned() (dirs []string) {
	if p.Copy != nil {
		return nil
	}
	movable := func(dir string) bool { return !p.mounted(dir) && access(p.Mounts, dir) == Write }
	for _, m := range p.Mounts {
		for dir := filepath.Dir(m.Path); m.Access == Read && movable(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return sortedSet(dirs)
}

func (p *Plan) mounted(path string) bool {
	return slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Path == path })
}

// source is the real file or folder behind a mount.
func (p *Plan) source(m Mount) string {
	if m.Source != "" {
		return m.Source
	}
	return p.Outside(m.Path)
}
