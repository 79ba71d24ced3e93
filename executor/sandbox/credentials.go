package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"
)

// The usual places of logins and keys, in the home and in its config folder.
const (
	homeCredentials = `.ssh .gnupg .pki .password-store .local/share/keyrings Library/Keychains
	.aws .azure .kube .docker .oci .s3cfg .boto .vault-token .terraformrc .terraform.d/credentials.tfrc.json
	.pulumi/credentials.json .fly/config.yml .databrickscfg .pgpass .my.cnf .env
	.netrc .git-credentials .git-credential-cache .pypirc .cargo/credentials .cargo/credentials.toml
	.gem/credentials .m2/settings-security.xml .composer/auth.json
	.sbt/.credentials .ivy2/.credentials .hex/hex.config .local/share/uv/credentials
	.cache/huggingface/token .cache/huggingface/stored_tokens
	.grok .claude .claude.json .claude.json.backup .codex .cursor .gemini .local/share/opencode
	.bash_history .zsh_history .zsh_sessions .bash_sessions .local/share/fish/fish_history .python_history .psql_history .mysql_history
	.mozilla Library/Cookies`

	configCredentials = `gh hub glab-cli gcloud git/credentials github-copilot op rclone doctl sops netlify .wrangler
	containers/auth.json pypoetry/auth.toml composer/auth.json google-chrome chromium Google/Chrome BraveSoftware microsoft-edge Firefox`
)

// credentials returns those places and the worker's own, less the ones that the user has opened.
func (p *Plan) credentials() []string {
	paths := slices.Concat(
		under(home(), strings.Fields(homeCredentials)...),
		under(filepath.Join(home(), ".config"), strings.Fields(configCredentials)...),
		under(xdg.ConfigHome, strings.Fields(configCredentials)...),
		movedCredentials(), windowsCredentials("/mnt/c/Users"), p.Needs.Hide,
	)
	return p.unlessOpened(paths)
}

// unlessOpened keeps the paths that exist and that the user has not opened.
func (p *Plan) unlessOpened(paths []string) []string {
	opened := append(p.opened(), os.DevNull) // People link a history to /dev/null, which everything needs.
	return slices.DeleteFunc(paths, func(path string) bool { return !exists(path) || withinAny(resolve(path), opened) })
}

// movedCredentials are the places to which the user's variables have moved a login.
func movedCredentials() (paths []string) {
	for variable, names := range map[string][]string{
		"CLAUDE_CONFIG_DIR": {"."}, "CODEX_HOME": {"."}, "GNUPGHOME": {"."}, "GH_CONFIG_DIR": {"."}, "DOCKER_CONFIG": {"."},
		"CARGO_HOME": {"credentials", "credentials.toml"}, "XDG_CACHE_HOME": {"huggingface/token", "huggingface/stored_tokens"},
	} {
		if dir := os.Getenv(variable); filepath.IsAbs(dir) {
			paths = append(paths, under(dir, names...)...)
		}
	}
	return paths
}

// windowsCredentials are the logins of the Windows side of WSL. Only those that exist are listed, since each look there is slow.
func windowsCredentials(users string) (paths []string) {
	names := slices.Concat(strings.Fields(homeCredentials), []string{".npmrc", "AppData"})
	for _, user := range children(users) {
		present := children(user)
		for _, name := range names {
			first, _, _ := strings.Cut(name, "/")
			if slices.Contains(present, filepath.Join(user, first)) {
				paths = append(paths, filepath.Join(user, name))
			}
		}
	}
	return paths
}
