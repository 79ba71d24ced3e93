package sandbox

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
)

// Explain says which limit a command's failure looks like, and how to lift it. It returns "" if none does.
// Callers stop fixing on a match, so a line needs both a refusal and a sign of what was refused.
func (p *Plan) Explain(output string) string {
	if !p.Sandboxed {
		return ""
	}
	if !p.Network && looksOffline(strings.ToLower(output)) {
		return "The sandbox blocks the network for commands, loopback and Unix sockets included. To open it, call again with network: true."
	}
	for line := range strings.Lines(output) {
		if limit := p.explainFiles(line); limit != "" {
			return limit
		}
	}
	return ""
}

func (p *Plan) explainFiles(line string) string {
	lower := strings.ToLower(line)
	unwritable := containsAny(lower, "read-only file system", "device or resource busy")
	if runtime.GOOS == "darwin" {
		unwritable = unwritable || strings.Contains(lower, "operation not permitted")
	}
	denied := containsAny(lower, "permission denied", "operation not permitted")
	if !unwritable && !denied && !strings.Contains(lower, "no such file") {
		return ""
	}
	for _, path := range slices.Backward(p.pathsIn(line)) { // a line starts with the program that failed
		secret := slices.IndexFunc(p.Secrets, func(s string) bool { return s == path || filepath.Join(p.Cwd, filepath.Base(s)) == path })
		switch reach := access(p.Mounts, path); {
		case secret >= 0 && denied:
			return fmt.Sprintf("The sandbox hides untracked .env and key files, such as %s. To open it, name it in MCP_GROK_READABLE.", p.Secrets[secret])
		case reach == Hidden && withinAny(path, credentials()) && exists(path):
			return fmt.Sprintf("The sandbox hides credentials, such as %s. To open it, name it (or the hidden folder that holds it) in MCP_GROK_READABLE.", path)
		case (unwritable || denied) && withinAny(path, p.Guarded) && reach != Write:
			return fmt.Sprintf("The sandbox keeps %s unwritable, because your next command would run or obey it. Make that change yourself.", path)
		case unwritable && slices.Contains(p.pinned(), path):
			return fmt.Sprintf("The sandbox keeps %s in place, because it holds hooks or settings that your next command would obey. Move it yourself.", path)
		case unwritable && p.ReadOnly && fspath.Within(path, p.Cwd):
			return "This run is read-only. To change files, start one that may write."
		case unwritable && reach != Write:
			return fmt.Sprintf("The sandbox allows writes only to the project, its git data and temp folders, not to %s. To allow it, name its folder in MCP_GROK_WRITABLE, or choose a cwd that contains it.", path)
		}
	}
	return ""
}

// pathsIn returns each word of a line as a path. A path of the plan stays whole, whatever characters it has.
func (p *Plan) pathsIn(line string) (paths []string) {
	const separators = " \t\r\n'\"`‘’“”:,;()"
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
		end += strings.IndexAny(line[end:]+" ", separators)
		paths, line = append(paths, absolute(p.Cwd, line[:end])), line[end:]
	}
	return paths
}

func looksOffline(output string) bool {
	if containsAny(output, "could not resolve host", "temporary failure in name resolution", "eai_again", "couldn't connect to server", "could not connect to server") {
		return true
	}
	// Python names the call in its traceback, not on the line with the error.
	if strings.Contains(output, "[errno 1] operation not permitted") && containsAny(output, "socket", ".bind(", ".connect(", "urlopen", `"<string>"`) {
		return true
	}
	for line := range strings.Lines(output) {
		// A download fails first on the user's module cache; with the network, jobs have their own.
		if strings.Contains(line, "read-only file system") && containsAny(line, "/pkg/mod", "/.cargo/") {
			return true
		}
		if containsAny(line, "operation not permitted", " eperm ", " eperm:") && containsAny(line, "socket", "connect", "listen", "bind", "dial ", "tcp", "sendto") {
			return true
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
