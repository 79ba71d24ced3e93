package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"agent-intercom/internal/fspath"
)

// bubblewrap is the start of the command line on Linux. It uses only what version 0.4 has; layers are added afterwards.
func (p *Plan) bubblewrap() []string {
	args := []string{"bwrap", "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--proc", "/proc"}
	if !p.Network {
		args = append(args, "--unshare-net")
	}
	// A folder with a mount on it cannot be renamed. These end up under the project's mount, so files still move in and out.
	for _, dir := range slices.Backward(p.pinned()) {
		args = append(args, "--tmpfs", dir)
	}
	var seal []string // Folders are made read-only last, once the mounts inside them have their places.
	for _, m := range p.Mounts {
		source := p.source(m)
		switch {
		case m.Path == "/dev":
			args = append(args, "--dev", m.Path)
		case m.Path == home():
			args = append(args, p.rebuiltHome()...)
			seal = append(seal, "--remount-ro", m.Path)
		case m.Access == Private:
			args = append(args, "--tmpfs", m.Path)
		case fspath.Within(source, "/dev") && (m.Access == Write || m.Access == Read):
			args = append(args, "--dev-bind", source, m.Path)
		case m.Access == Write:
			args = append(args, "--bind", source, m.Path)
		case m.Access == Read || m.Access == Layered:
			args = append(args, "--ro-bind", source, m.Path)
		case !exists(source) && !exists(m.Path): // It has gone since the plan was made, and a mount would create it.
		case isDir(source):
			args = append(args, "--tmpfs", m.Path)
			seal = append(seal, "--remount-ro", m.Path)
		default:
			args = append(args, "--ro-bind", p.standIn(m), m.Path)
		}
	}
	return slices.Concat(args, seal, []string{"--chdir", "/", "--"})
}

// rebuiltHome mounts the home entry by entry. A mount over a file of the real folder would fall off as soon as
// the file is replaced, and Claude Code replaces ~/.claude.json all the time.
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

// The stand-ins for what is hidden, in the support folder.
const (
	emptyFile   = "empty"
	emptyFolder = "empty-folder"
)

// standIn is the file that is shown in the place of a hidden or redacted one.
func (p *Plan) standIn(m Mount) string {
	if m.Access == Redacted {
		return filepath.Join(p.supportDir(), shortHash(m.Path))
	}
	return filepath.Join(p.supportDir(), emptyFile)
}
