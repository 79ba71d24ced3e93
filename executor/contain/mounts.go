package contain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"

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
		if len(m.Path) >= len(deepest.Path) && within(path, m.Path) {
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
				!slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Access == Write && within(m.Path, sibling) }) {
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

// credentials are the usual places of logins and keys in a home, less those that the user has opened.
func credentials() []string {
	paths := slices.Concat(
		under(home(), ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store",
			".netrc", ".git-credentials", ".git-credential-cache", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".s3cfg", ".boto",
			".vault-token", ".env", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
			".terraform.d/credentials.tfrc.json", ".m2/settings-security.xml", ".gradle/gradle.properties",
			".composer/auth.json", ".cache/huggingface/token", ".local/share/keyrings", ".local/share/opencode",
			".grok", ".claude", ".claude.json", ".claude.json.backup", ".codex", ".cursor", ".gemini",
			".bash_history", ".zsh_history", ".python_history", ".psql_history", ".mysql_history", ".mozilla",
			"Library/Keychains", "Library/Cookies"),
		[]string{host.ClaudeHome(), LoginPath()},
	)
	for _, dir := range []string{filepath.Join(home(), ".config"), xdg.ConfigHome} {
		paths = append(paths, under(dir, "gh", "hub", "glab-cli", "gcloud", "git/credentials", "github-copilot", "op", "rclone",
			"doctl", "sops", "containers/auth.json", "composer/auth.json", "google-chrome", "chromium", "Google/Chrome", "Firefox")...)
	}
	opened := userPaths("MCP_GROK_READABLE")
	return slices.DeleteFunc(paths, func(path string) bool { return withinAny(resolve(path), opened) })
}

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
	if !slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Access != Hidden && within(m.Path, path) }) {
		// Grok reads these characters as a glob and has no escape for them.
		return []string{strings.NewReplacer("[", "?", "]", "?", "*", "?").Replace(path)}
	}
	var entries []string
	for _, child := range children(path) {
		entries = append(entries, p.denials(child)...)
	}
	return entries
}
