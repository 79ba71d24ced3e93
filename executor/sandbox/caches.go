package sandbox

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/fspath"
)

// toolFolders are the places in the home, besides the cache folder, where tools keep what they download and build.
const toolFolders = `go/pkg .cache .npm .yarn .bun .deno .node-gyp .pnpm-store .volta .cargo .ccache .gradle .m2 .ivy2 .sbt .kotlin .konan .android
	.nuget .dotnet .gem .bundle .pub-cache .hex .mix .cabal .stack .julia
	.local/share/pnpm .local/share/virtualenv .local/share/kotlin .local/share/NuGet .local/state/pnpm .local/state/mise`

// cacheVariables move one of those places.
const cacheVariables = `XDG_CACHE_HOME GOCACHE GOMODCACHE npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER PNPM_HOME COREPACK_HOME DENO_DIR
	PLAYWRIGHT_BROWSERS_PATH PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR PRE_COMMIT_HOME CARGO_HOME CARGO_TARGET_DIR CCACHE_DIR
	GRADLE_USER_HOME NUGET_PACKAGES PUB_CACHE MISE_CACHE_DIR MISE_STATE_DIR`

// firstUseFolders gives the folders that each program makes in the home when it first runs.
var firstUseFolders = map[string][]string{
	"go": {"go"}, "node": {".npm", ".yarn"}, "cargo": {".cargo"}, "java": {".gradle", ".m2"}, "dotnet": {".dotnet", ".nuget"}, "bundle": {".bundle"},
}

// addCaches lays a layer over each of the user's caches: a build finds all that is there, and what it writes never runs in the user's next build.
func (v *view) addCaches() {
	p := v.plan
	if !p.canMount {
		return
	}
	moved := append(p.movedCaches(), xdg.CacheHome)
	for _, dir := range sortedSet(slices.Concat(under(home(), strings.Fields(toolFolders)...), moved)) {
		if !isDir(dir) && dir != xdg.CacheHome { // Start makes the user's cache folder, since our own lies in it.
			continue
		}
		dir = resolve(dir)
		over := mountOver(v.mounts, dir)
		// A shared TMPDIR is writable, but not because the user has chosen to have a cache in it changed.
		inSharedTemp := over.Access == Write && over.Path == resolve(os.TempDir())
		needsLayer := over.Access == Read || over.Access == Private || inSharedTemp
		if needsLayer && over.Path != dir && !fspath.Within(home(), dir) && !fspath.Within(dir, p.Cwd) {
			v.mounts = append(v.mounts, Mount{Path: dir, Access: Layered, Source: dir})
		}
	}
	for program, names := range firstUseFolders {
		if _, err := exec.LookPath(program); err != nil {
			continue
		}
		for _, dir := range under(home(), names...) {
			if _, err := os.Lstat(dir); err != nil && len(children(home())) <= maxMasks {
				v.mounts = append(v.mounts, Mount{Path: dir, Access: Write, Source: filepath.Join(p.cacheDir()+".home", filepath.Base(dir))})
			}
		}
	}
	for name := range strings.FieldsSeq(cacheVariables) {
		if dir := p.Env[name]; filepath.IsAbs(dir) && !exists(dir) && access(v.mounts, resolve(dir)) == Read {
			p.Env[name] = filepath.Join(p.cacheDir(), name)
		}
	}
}

// movedCaches are the places that the user's variables, or `go env -w`, have chosen.
func (p *Plan) movedCaches() (dirs []string) {
	for name := range strings.FieldsSeq(cacheVariables) {
		dirs = append(dirs, cmp.Or(p.Env[name], goSetting(name)))
	}
	for _, dir := range filepath.SplitList(cmp.Or(p.Env["GOPATH"], goSetting("GOPATH"))) {
		dirs = append(dirs, filepath.Join(dir, "pkg"))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

func goSetting(name string) string {
	if !strings.HasPrefix(name, "GO") {
		return ""
	}
	config, _ := os.UserConfigDir()
	settings, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env"))) // Most users have none.
	for line := range strings.Lines(string(settings)) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// redirectCaches is for a system without layers. The user's caches stay readable, and each tool that must write its cache
// is sent to one of the project's own, which starts as a copy of the user's.
func (b *Box) redirectCaches() error {
	userCache := cmp.Or(b.Env["XDG_CACHE_HOME"], xdg.CacheHome)
	isWritable := func(dir string) bool { return access(b.Mounts, dir) == Write || access(b.Mounts, dir) == Layered }
	usual := map[string]string{
		"GOCACHE": userCache + "/go-build", "npm_config_cache": home() + "/.npm", "YARN_CACHE_FOLDER": userCache + "/yarn",
		"PIP_CACHE_DIR": userCache + "/pip", "UV_CACHE_DIR": userCache + "/uv", "CCACHE_DIR": userCache + "/ccache",
		"DENO_DIR": userCache + "/deno", "GRADLE_USER_HOME": home() + "/.gradle", "CLANG_MODULE_CACHE_PATH": userCache + "/clang",
	}
	// While nothing can be downloaded these need not be written, and the user's own are always up to date.
	if b.Network || len(b.Hosts) > 0 {
		usual["GOMODCACHE"] = cmp.Or(b.Env["GOPATH"], home()+"/go") + "/pkg/mod"
		usual["CARGO_HOME"] = home() + "/.cargo"
		b.Env["GOPATH"] = filepath.Join(b.cacheDir(), "GOPATH") // A download writes the state of the checksum database there.
	}
	// Earlier workers have written this folder, and may have left links in it.
	own, err := os.OpenRoot(b.cacheDir())
	if err != nil {
		return err
	}
	defer own.Close()
	for name, dir := range usual {
		dir = resolve(cmp.Or(b.Env[name], goSetting(name), dir))
		if isWritable(dir) {
			continue
		}
		if _, err := own.Lstat(name); err != nil && isDir(dir) && access(b.Mounts, dir) != Hidden {
			if err := b.seedCache(dir, filepath.Join(b.cacheDir(), name)); err != nil {
				return err
			}
		}
		b.Env[name] = filepath.Join(b.cacheDir(), name)
	}
	if isWritable(resolve(userCache)) {
		return nil
	}
	if err := own.MkdirAll("cache", 0o700); err != nil {
		return err
	}
	for _, entry := range children(userCache) {
		_ = own.Symlink(entry, filepath.Join("cache", filepath.Base(entry))) // It is there from an earlier job, or the tool has made its own.
	}
	b.Env["XDG_CACHE_HOME"] = filepath.Join(b.cacheDir(), "cache")
	return nil
}

// seedCache copies a cache, less its hidden files, unless that would take longer than a cold build.
func (b *Box) seedCache(from, to string) error {
	if !clonesAreFree && !fits(from, 50_000, 1<<30) {
		return nil
	}
	draft := filepath.Join(SessionDir(b.SessionID), "seed") // No other job can see it there.
	if err := RemoveAll(draft); err != nil {
		return err
	}
	err := cloneTree(from, draft)
	for _, m := range b.Mounts {
		if (m.Access == Hidden || m.Access == Redacted) && fspath.Within(m.Path, from) {
			err = errors.Join(err, RemoveAll(rebase(m.Path, from, draft)))
		}
	}
	if err == nil {
		_ = os.Rename(draft, to) // Another job may have been quicker.
	}
	return RemoveAll(draft) // A cache that could not be copied starts empty.
}
