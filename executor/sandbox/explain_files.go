package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/lazy"
)

// complaint is what a line of output says went wrong with a file.
type complaint struct{ unwritable, busy, denied, missing, unusable bool }

const writesAllowed = "The sandbox allows writes only to the project, its git data, caches and temp folders"

var (
	unusableFile = lazy.Regexp(`empty|invalid|missing|malformed|no start line|no key|not set|(could not|cannot|can't|unable to|failed to) (load|read|parse|decode|find|connect)`)
	notWritable  = lazy.Regexp(`(not|n't) (a )?write?able|(no|have) write (permission|access)`)
	// madeDo matches a tool's report that it has gone on without a path.
	madeDo = lazy.Regexp(`(created|using) a temp|falling back|(proceeding|continuing) without`)
)

func (p *Plan) complaintIn(lower string) complaint {
	refused := strings.Contains(lower, "operation not permitted")
	return complaint{
		// Seatbelt has only the one error for all that it refuses.
		unwritable: containsAny(lower, "read-only file system", "erofs:") || refused && !p.canMount,
		busy:       containsAny(lower, "resource busy", "ebusy:", "unable to delete", "failed to delete"), // A mount cannot be moved or removed.
		denied:     refused || strings.Contains(lower, "permission denied"),
		missing:    containsAny(lower, "no such file", "not found", "enoent", "does not exist", "doesn't exist"),
		unusable:   unusableFile().MatchString(lower) || connectionRefused().MatchString(lower),
	}
}

func (p *Plan) explainFiles(output string) Limit {
	if !p.Sandboxed {
		return Limit{}
	}
	if strings.Contains(output, "sandbox_apply: Operation not permitted") {
		return Limit{Text: "The command starts a sandbox of its own, and those of macOS do not nest. Turn that one off, as with `swift test --disable-sandbox`.", Certain: true}
	}
	var limits []Limit
	credentials, spared := p.credentials(), p.pathsDoneWithout(output)
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		c := p.complaintIn(lower)
		for _, path := range slices.Backward(p.pathsIn(line)) { // A line starts with the program that failed.
			if limit := p.explainPath(path, c, credentials); limit.Text != "" {
				limit.Certain = limit.Certain && !isAside(lower) && !slices.Contains(spared, path)
				limits = append(limits, limit)
				break
			}
		}
	}
	return likeliest(append(limits, p.explainAccessChecks(output), p.explainErrors(strings.ToLower(output)))...)
}

// explainAccessChecks covers the tools that ask whether they may write, and report the answer in their own words.
// Many of them carry on, so this is never certain. The home as a whole cannot be granted.
func (p *Plan) explainAccessChecks(output string) Limit {
	for line := range strings.Lines(output) {
		if !notWritable().MatchString(strings.ToLower(line)) {
			continue
		}
		for _, path := range slices.Backward(p.pathsIn(line)) {
			if access(p.Mounts, path) == Read && !fspath.Within(path, p.Dir) && !fspath.Within(home(), path) && canCreate(path) {
				return Limit{Text: notAllowedToWrite(path)}
			}
		}
	}
	return Limit{}
}

// pathsDoneWithout are those that a tool says it can do without. It may have reported the error itself on another line.
func (p *Plan) pathsDoneWithout(output string) (paths []string) {
	for line := range strings.Lines(output) {
		if madeDo().MatchString(strings.ToLower(line)) {
			paths = append(paths, p.pathsIn(line)...)
		}
	}
	return paths
}

// explainErrors goes by the error alone, since a tool may give no path, or one that is relative to another folder.
func (p *Plan) explainErrors(lower string) Limit {
	switch {
	case !p.ReadOnly && strings.Contains(lower, "read-only file system"):
		return Limit{Text: writesAllowed + ". To allow another place, have the user run " + grantCommand(GrantWrite, "PATH") + "."}
	case p.canMount && containsAny(lower, "cross-device link", "exdev:"):
		return Limit{Text: "The sandbox has /tmp, your caches and an isolated job's large ignored folders on mounts of their own. " +
			"Nothing can be renamed or linked from one to another, and a folder that was already in one cannot be renamed. " +
			"Set TMPDIR to a folder in the project, or run the task in place."}
	}
	return Limit{}
}

func (p *Plan) explainPath(path string, c complaint, credentials []string) Limit {
	failed := c != complaint{}
	if secret := p.secretNamed(path); secret != "" {
		return Limit{Text: fmt.Sprintf("The sandbox shows %s as an empty file, since it is an untracked .env or key file. To open it, have the user run %s.",
			secret, grantCommand(GrantRead, secret)), Certain: failed}
	}
	if !failed {
		return Limit{}
	}
	if fspath.Within(path, "/var/run") {
		path = resolve(path)
	}
	reach := access(p.Mounts, path)
	switch {
	case p.closed() && (c.denied || c.missing || c.unusable) && isSocket(path) && !slices.Contains(p.openSockets(), resolve(path)) && reach != Write:
		return Limit{Text: fmt.Sprintf("The sandbox keeps commands from your sockets, such as %s. To open it, have the user run %s.", path, grantCommand(GrantWrite, path)), Certain: true}
	case (reach == Redacted || reach == Hidden && withinAny(path, credentials)) && exists(path):
		return Limit{Text: fmt.Sprintf("The sandbox hides the credentials in %s. To open it, have the user run %s.", path, grantCommand(GrantRead, path)), Certain: reach == Hidden}
	case reach == Hidden && p.Copy != nil && fspath.Within(path, p.Copy.Project):
		return Limit{Text: fmt.Sprintf("An isolated job cannot read the checkout here, and something refers to %s, as an editable install does. Run the task in place.", path), Certain: true}
	case c.missing && reach == Private && !p.mounted(path) && exists(path):
		kind, isDevice := GrantRead, fspath.Within(path, "/dev")
		if isDevice {
			kind = GrantWrite
		}
		return Limit{Text: fmt.Sprintf("The sandbox has its own /tmp, /run and /dev, without your %s. To add it, have the user run %s.", path, grantCommand(kind, path)), Certain: isDevice}
	case (c.unwritable || c.busy || c.denied) && withinAny(p.Outside(path), p.Guarded) && reach != Write:
		return Limit{Text: fmt.Sprintf("The sandbox keeps %s unwritable, because your next command would run or obey it. Make that change yourself.", path), Certain: true}
	case (c.busy || c.unwritable) && slices.Contains(p.pinned(), path):
		return Limit{Text: fmt.Sprintf("The sandbox keeps %s in place, because it holds hooks or settings that your next command would obey. Move it yourself.", path), Certain: true}
	case c.busy && reach == Layered && p.mounted(path):
		return Limit{Text: fmt.Sprintf("The sandbox lends %s as a mount, which can be emptied but not removed. Empty it instead, or run the task in place.", path), Certain: true}
	case !c.unwritable:
	case p.ReadOnly && fspath.Within(path, p.Dir):
		return Limit{Text: "This run is read-only. To change files, start one that may write.", Certain: true}
	case reach == Read || reach == Hidden:
		return Limit{Text: notAllowedToWrite(path), Certain: true}
	}
	return Limit{}
}

func notAllowedToWrite(path string) string {
	return fmt.Sprintf(writesAllowed+", not to %s. To allow it, have the user run %s (MCP_GROK_WRITABLE does so for every project), or work in a folder that contains it.",
		path, grantCommand(GrantWrite, grantablePath(path)))
}

// secretNamed returns the checkout's secret that a path means. A tool in a subfolder may give no more than the file's name.
func (p *Plan) secretNamed(path string) string {
	for _, exact := range []bool{true, false} {
		for _, secret := range p.Secrets {
			if p.Copy != nil && fspath.Within(secret, p.Copy.Root) {
				continue
			}
			if secret == path || !exact && filepath.Join(p.Dir, filepath.Base(secret)) == path {
				return secret
			}
		}
	}
	return ""
}

// grantablePath is what to grant so that a path can be written: its folder, unless all of the user's programs share that.
func grantablePath(path string) string {
	dir := filepath.Dir(path)
	shared := []string{home(), xdg.ConfigHome, xdg.DataHome, xdg.StateHome, xdg.BinHome}
	if isDir(path) || slices.ContainsFunc(shared, func(folder string) bool { return fspath.Within(folder, dir) }) {
		return path
	}
	return dir + "/"
}

// pathsIn returns each word of a line as a path. A path of the plan stays whole, whatever characters it has.
func (p *Plan) pathsIn(line string) (paths []string) {
	const separators = " \t\r\n'\"`‘’“”:,;()[]<>="
	known := slices.Concat([]string{home()}, p.Secrets)
	for _, m := range p.Mounts {
		known = append(known, m.Path)
	}
	for line = strings.TrimLeft(line, separators); line != ""; line = strings.TrimLeft(line, separators) {
		end := 0
		for _, path := range known {
			if strings.HasPrefix(line, path) {
				end = max(end, len(path))
			}
		}
		if next := strings.IndexAny(line[end:], separators); next >= 0 {
			end += next
		} else {
			end = len(line)
		}
		paths = append(paths, absolute(p.Dir, strings.TrimSuffix(line[:end], ".")))
		line = line[end:]
	}
	return paths
}
