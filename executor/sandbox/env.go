package sandbox

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Marker is the variable that every process of a worker inherits. Its value is the session id.
const Marker = "AGENT_INTERCOM_WORKER"

// Inside reports whether this process runs under a worker, which may not start another.
func Inside() bool { return os.Getenv(Marker) != "" }

// commandVariables are the user's variables that commands keep: basics, toolchains, certificates and proxies.
const commandVariables = `PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE LC_* TZ TMPDIR CI XDG_CONFIG_HOME XDG_DATA_HOME
	GIT_AUTHOR_* GIT_COMMITTER_* GIT_CONFIG_GLOBAL EMAIL
	CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH SDKROOT DEVELOPER_DIR
	GOROOT GOPATH GOMODCACHE GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOTOOLCHAIN GOEXPERIMENT GOENV GOOS GOARCH CGO_*
	NODE_ENV NODE_OPTIONS NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL npm_config_registry NPM_CONFIG_REGISTRY
	VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH PYTHONHOME PIP_INDEX_URL UV_INDEX_URL
	CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS JAVA_HOME MAVEN_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT
	ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NIX_PATH NIX_PROFILES NIX_CFLAGS_COMPILE NIX_LDFLAGS
	SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy`

// modelVariables are those that Grok itself needs to reach a model, and the user's privacy choices.
const modelVariables = `XAI_API_KEY GROK_CODE_XAI_API_KEY GROK_AUTH GROK_DEPLOYMENT_KEY GROK_EXTRA_AUTH_KEY GROK_DEFAULT_MODEL
	GROK_*_BASE_URL GROK_MODELS_LIST_URL GROK_WEB_SEARCH_MODEL GROK_OIDC_* GROK_OAUTH2_* GROK_DISABLE_API_KEY_AUTH
	GROK_FORCE_LOGIN_TEAM_ID GROK_EXTRA_CA_BUNDLE GROK_MAX_RETRIES GROK_TELEMETRY_ENABLED GROK_TELEMETRY_TRACE_UPLOAD DO_NOT_TRACK`

// Env is the environment of a plan. Its JSON form has names only.
type Env struct {
	Commands map[string]string // of the worker's commands and of verify
	Grok     map[string]string // what Grok's own process has besides
}

// ForCommands returns the environment of commands, as NAME=value.
func (e Env) ForCommands() []string { return pairs(e.Commands) }

// ForGrok returns the environment of Grok's own process, as NAME=value.
func (e Env) ForGrok() []string { return append(pairs(e.Commands), pairs(e.Grok)...) }

// Stripped is a command line that runs a program without Grok's own variables, but for those in keep.
// Grok takes them from its shell commands only. The program may follow any NAME=value.
func (e Env) Stripped(keep map[string]string, program ...string) []string {
	args := []string{"env"}
	for _, name := range slices.Sorted(maps.Keys(e.Grok)) {
		if _, kept := keep[name]; !kept {
			args = append(args, "-u", name)
		}
	}
	return append(args, program...)
}

// MarshalJSON lists the names.
func (e Env) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Commands []string `json:"commands"`
		Grok     []string `json:"grokOnly"`
	}{slices.Sorted(maps.Keys(e.Commands)), slices.Sorted(maps.Keys(e.Grok))})
}

func pairs(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}

func (p *Plan) environment() Env {
	env := Env{Commands: map[string]string{}, Grok: map[string]string{}}
	kept := userList("MCP_GROK_KEEP_ENV")
	basics, forModel := strings.Fields(commandVariables), append(strings.Fields(modelVariables), p.settings.variables()...)
	for _, pair := range os.Environ() {
		switch name, value, _ := strings.Cut(pair, "="); {
		case matches(basics, name), slices.Contains(kept, name):
			env.Commands[name] = value
		case matches(forModel, name): // before the user's patterns, so that a wide one leaks no model key
			env.Grok[name] = value
		case matches(kept, name):
			env.Commands[name] = value
		}
	}
	env.Commands[Marker] = p.SessionID
	if p.Sandboxed {
		p.redirectCaches(env.Commands)
		p.configureGit(env.Commands)
	}

	env.Grok["GROK_HOME"] = p.Home
	env.Grok["GROK_AUTH_PATH"] = filepath.Join(p.Home, loginFile)
	env.Grok["GROK_AUTH_EARLY_INVALIDATION_SECS"] = "0" // the login is renewed outside, ahead of time
	env.Grok["GROK_FOLDER_TRUST"] = "1"                 // the project stays untrusted: none of its servers and hooks load
	env.Grok["GROK_ASK_USER_QUESTION_TIMEOUT_ENABLED"] = "0"
	for feature := range strings.FieldsSeq(`CLAUDE_MCPS_ENABLED CLAUDE_HOOKS_ENABLED CURSOR_MCPS_ENABLED CURSOR_HOOKS_ENABLED
		MANAGED_MCPS_ENABLED MANAGED_MCP_GATEWAY_TOOLS_ENABLED SANDBOX_AUTO_ALLOW_BASH
		IMAGE_GEN IMAGE_EDIT VIDEO_GEN FEEDBACK_ENABLED AUTO_WAKE TURN_SUMMARY TITLE_REFRESH SESSION_RECAP SESSION_SEARCH`) {
		env.Grok["GROK_"+feature] = "0"
	}
	if !p.Network {
		env.Grok["GROK_BACKEND_SEARCH"], env.Grok["GROK_WEB_FETCH"] = "0", "0"
	}
	return env
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// redirectCaches gives builds a cache of their own: what lands in the user's would run in their next build.
func (p *Plan) redirectCaches(env map[string]string) {
	env["XDG_CACHE_HOME"] = p.cache
	folders := map[string]string{
		"GOCACHE": "go-build", "npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn", "PIP_CACHE_DIR": "pip",
		"UV_CACHE_DIR": "uv", "CCACHE_DIR": "ccache", "GRADLE_USER_HOME": "gradle",
	}
	// Without the network these stay the user's, read-only, so that what they have downloaded is there.
	if p.Network {
		folders["GOMODCACHE"], folders["CARGO_HOME"] = "go-mod", "cargo"
		folders["GOPATH"] = "go" // a download writes the state of the checksum database there
	}
	for name, folder := range folders {
		env[name] = filepath.Join(p.cache, folder)
	}
}

// configureGit keeps commits working where signing keys and secrets are hidden.
func (p *Plan) configureGit(env map[string]string) {
	config := [][2]string{{"commit.gpgSign", "false"}, {"tag.gpgSign", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"}}
	if p.repo.top != "" && len(p.Secrets) > 0 {
		config = append(config, [2]string{"core.excludesFile", filepath.Join(p.Home, excludesFile)})
	}
	env["GIT_CONFIG_COUNT"] = strconv.Itoa(len(config))
	for i, entry := range config {
		env["GIT_CONFIG_KEY_"+strconv.Itoa(i)], env["GIT_CONFIG_VALUE_"+strconv.Itoa(i)] = entry[0], entry[1]
	}
}
