package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// bubblewrap is the start of the command line on Linux.
func (p *Plan) bubblewrap() []string {
	args := []string{"bwrap", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	// A folder with a mount on it cannot be renamed. These end up under the project's mount, so files still move in and out.
	for _, dir := range slices.Backward(p.pinned()) {
		args = append(args, "--tmpfs", dir)
	}
	var seal []string
	for _, m := range p.Mounts {
		if m.Path == home() {
			args = append(args, p.rebuiltHome()...)
			seal = append(seal, "--remount-ro", m.Path)
			continue
		}
		switch info, err := os.Stat(m.Path); {
		case m.Access == Write:
			args = append(args, "--bind", m.Path, m.Path)
		case m.Access == Read:
			args = append(args, "--ro-bind", m.Path, m.Path)
		case err != nil: // gone since the plan was made; a mount would create it
		case info.IsDir():
			args = append(args, "--tmpfs", m.Path)
			seal = append(seal, "--remount-ro", m.Path)
		default:
			args = append(args, "--ro-bind", os.DevNull, m.Path) // mounted without devices, so opening it fails
		}
	}
	return slices.Concat(args, seal, []string{"--chdir", p.Cwd, "--"})
}

// pinned returns the folders above unwritable paths, parents first. A worker could else move one aside and fill its place.
func (p *Plan) pinned() (dirs []string) {
	for _, m := range p.Mounts {
		for dir := filepath.Dir(m.Path); m.Access == Read && p.movable(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return sortedSet(dirs)
}

func (p *Plan) movable(path string) bool { return !p.mounted(path) && access(p.Mounts, path) == Write }

func (p *Plan) mounted(path string) bool {
	return slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Path == path })
}

// rebuiltHome mounts the home entry by entry. A mask on the real folder would fall off as soon as the file
// is replaced, and Claude Code replaces ~/.claude.json all the time.
func (p *Plan) rebuiltHome() []string {
	entries := children(home())
	if len(entries) > maxMasks {
		return []string{"--ro-bind", home(), home()}
	}
	args := []string{"--tmpfs", home()}
	for _, path := range entries {
		if target, err := os.Readlink(path); err == nil {
			args = append(args, "--symlink", target, path)
		} else if exists(path) && !p.mounted(path) {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	return args
}
