package contain

import (
	"os"
	"slices"
)

// bubblewrap is the start of the command line on Linux.
func (p *Plan) bubblewrap() []string {
	args := []string{"bwrap", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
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
		} else if exists(path) && !slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Path == path }) {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	return args
}
