package sandbox

import (
	"encoding/json"
	"maps"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agent-intercom/executor/sandbox/inside"
	"agent-intercom/internal/lazy"
)

// Marker is the variable that every process of a sandbox inherits. Its value is the session id.
const Marker = inside.Marker

// Inside reports whether this process runs under a worker, which may not start another.
func Inside() bool { return os.Getenv(Marker) != "" }

// commandVariables are the user's variables that commands keep: basics, toolchains, version managers, caches and certificates.
const commandVariables = `PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE LC_* TZ TMPDIR CI NO_COLOR
	XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME XDG_RUNTIME_DIR XDG_DATA_DIRS
	GIT_AUTHOR_* GIT_COMMITTER_* GIT_CONFIG_GLOBAL EMAIL
	CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_* MAKEFLAGS SDKROOT DEVELOPER_DIR CCACHE_*
	GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOTOOLCHAIN GOEXPERIMENT GOENV GOWORK GOOS GOARCH GOAMD64 GODEBUG CGO_*
	NODE_ENV NODE_OPTIONS NODE_PATH npm_config_* NPM_CONFIG_* YARN_* PNPM_* COREPACK_* BUN_INSTALL* DENO_DIR
	PLAYWRIGHT_BROWSERS_PATH PUPPETEER_CACHE_DIR PUPPETEER_EXECUTABLE_PATH CYPRESS_CACHE_FOLDER CHROME_BIN
	VIRTUAL_ENV CONDA_* MAMBA_* PYTHON* PIP_* UV_* POETRY_* PIPENV_* PDM_* WORKON_HOME PRE_COMMIT_HOME
	CARGO_* RUSTUP_* RUSTFLAGS RUSTDOCFLAGS RUSTC RUSTC_WRAPPER RUST_BACKTRACE
	JAVA_HOME CLASSPATH GRADLE_HOME GRADLE_USER_HOME MAVEN_HOME M2_HOME ANDROID_HOME ANDROID_SDK_ROOT DOTNET_* NUGET_PACKAGES
	GEM_HOME GEM_PATH BUNDLE_PATH BUNDLE_GEMFILE RUBYLIB RUBYOPT PERL5LIB COMPOSER_HOME PUB_CACHE MIX_HOME HEX_HOME OPAM_SWITCH_PREFIX CAML_LD_LIBRARY_PATH
	R_LIBS* JULIA_DEPOT_PATH LUA_PATH LUA_CPATH ERL_LIBS STACK_ROOT CABAL_DIR FLUTTER_ROOT PIPX_HOME PIXI_HOME PLENV_ROOT PLENV_VERSION
	ASDF_* MISE_* NVM_* FNM_* VOLTA_* NODENV_* PYENV_* RBENV_* GOENV_* JENV_* SDKMAN_* PROTO_* AQUA_*
	NIX_PATH NIX_PROFILES NIX_CFLAGS_COMPILE NIX_LDFLAGS NIX_LD NIX_LD_LIBRARY_PATH LOCALE_ARCHIVE
	SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE`

// ProxyVariables are the variables that name a proxy, and NoProxyVariables those that name the exceptions.
var (
	ProxyVariables   = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}
	NoProxyVariables = []string{"NO_PROXY", "no_proxy"}
)

var (
	// secretName matches the name of a variable or setting that holds a credential.
	secretName = lazy.Regexp(`(?i)token|passw|passphrase|secret|credential|ident$|login|connectionstring|auth($|[^o])|(^|[^a-z])(key|pat|pass|pwd?|otp|username)($|[^a-z])|[a-z]key$`)
	// secretValue matches a value that sets a credential among other things, as a connection string does.
	secretValue = lazy.Regexp(`(?i)(password|pwd|token|secret|(api|access|account)_?key)\s*=`)
)

// Env is an environment. Its JSON form has the names only.
type Env map[string]string

// List returns the environment as NAME=value.
func (e Env) List() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// MarshalJSON lists the names.
func (e Env) MarshalJSON() ([]byte, error) { return json.Marshal(slices.Sorted(maps.Keys(e))) }

// environment returns what commands get, and the names of the user's variables that they do not.
func (p *Plan) environment() (env Env, withheld []string) {
	env = Env{}
	usual := strings.Fields(commandVariables)
	granted := append(strings.Fields(strings.ReplaceAll(os.Getenv("MCP_GROK_KEEP_ENV"), ",", " ")), p.grants.Env...)
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		harmless := withoutURLSecrets(value)
		isSecret := secretName().MatchString(name) || secretValue().MatchString(harmless)
		switch {
		case slices.Contains(granted, name), slices.Contains(ProxyVariables, name), slices.Contains(NoProxyVariables, name):
			env[name] = value
		case slices.Contains(p.Needs.KeyVariables, name): // This comes before the user's patterns, so that a wide one leaks no key.
			withheld = append(withheld, name)
		case MatchesAny(granted, name):
			env[name] = value
		case MatchesAny(usual, name) && !isSecret && (!p.closed() || !isToolProxy(name)):
			env[name] = harmless
		default:
			withheld = append(withheld, name)
		}
	}
	env[Marker] = p.SessionID
	if p.Sandboxed {
		p.configureGit(env)
	}
	return env, withheld
}

// isToolProxy is true of a variable such as npm_config_proxy, which would send one tool past the sandbox's proxy.
func isToolProxy(name string) bool { return strings.HasSuffix(strings.ToLower(name), "_proxy") }

// MatchesAny reports whether a variable's name fits one of the patterns, in which * stands for any text.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// toolchainPaths are the paths that the variables name. A folder of programs stands for the whole installation above it.
func (e Env) toolchainPaths() (paths []string) {
	for name, value := range e {
		if name == "TMPDIR" || name == "XDG_RUNTIME_DIR" {
			continue
		}
		for _, path := range filepath.SplitList(value) {
			if !filepath.IsAbs(path) {
				continue
			}
			path = filepath.Clean(path)
			if filepath.Base(path) == "bin" || filepath.Base(path) == "shims" {
				paths = append(paths, filepath.Dir(path))
			}
			paths = append(paths, path)
		}
	}
	return sortedSet(paths)
}

const excludesFile = "git-excludes"

// configureGit keeps commits working where signing keys and secrets are hidden, and keeps git from pruning history by itself.
func (p *Plan) configureGit(env Env) {
	config := [][2]string{{"commit.gpgSign", "false"}, {"tag.gpgSign", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"}}
	if p.repo.Root != "" && len(p.Secrets) > 0 {
		config = append(config, [2]string{"core.excludesFile", filepath.Join(p.supportDir(), excludesFile)})
	}
	env["GIT_CONFIG_COUNT"] = strconv.Itoa(len(config))
	for i, entry := range config {
		env["GIT_CONFIG_KEY_"+strconv.Itoa(i)], env["GIT_CONFIG_VALUE_"+strconv.Itoa(i)] = entry[0], entry[1]
	}
}

// useProxy sends commands through the proxy at an address, except to the sandbox's own loopback.
func (e Env) useProxy(address string, anyAllowed bool) {
	for _, name := range ProxyVariables {
		e[name] = "http://" + address
	}
	// These would also send other protocols, which the proxy does not speak.
	delete(e, "ALL_PROXY")
	delete(e, "all_proxy")
	machine, _ := os.Hostname() // Without it, the list merely has an empty item.
	for _, name := range NoProxyVariables {
		e[name] = "localhost,127.0.0.1,::1,0.0.0.0,.localhost," + machine
	}

	e["npm_config_update_notifier"] = "false" // Its refused call would be reported after every `npm test`.

	// Node and Java do not follow those variables by themselves.
	if anyAllowed { // Some versions of Node print a warning for this, and its own error names a host that it cannot reach.
		e["NODE_USE_ENV_PROXY"] = "1"
	}
	host, port, _ := net.SplitHostPort(address)
	java := " -Dhttp.proxyHost=" + host + " -Dhttp.proxyPort=" + port + " -Dhttps.proxyHost=" + host + " -Dhttps.proxyPort=" + port
	e["GRADLE_OPTS"] += java
	e["MAVEN_OPTS"] += java + " -Daether.connector.http.useSystemProperties=true"
}
