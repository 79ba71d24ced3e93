package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/host"
)

// The usual places of logins and keys, in the home and in its config folder.
const (
	homeCredentials = `.ssh .gnupg .pki .password-store .local/share/keyrings Library/Keychains
	.aws .azure .kube .docker .oci .s3cfg .boto .vault-token .terraformrc .terraform.d/credentials.tfrc.json
	.pulumi/credentials.json .fly/config.yml .databrickscfg .pgpass .my.cnf .env
	.netrc .git-credentials .git-credential-cache .npmrc .yarnrc.yml .pypirc .cargo/credentials .cargo/credentials.toml
	.gem/credentials .bundle/config .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .composer/auth.json
	.cache/huggingface/token .cache/huggingface/stored_tokens
	.grok .claude .claude.json .claude.json.backup .codex .cursor .gemini .local/share/opencode
	.bash_history .zsh_history .local/share/fish/fish_history .python_history .psql_history .mysql_history
	.mozilla Library/Cookies`

	configCredentials = `gh hub glab-cli gcloud git/credentials github-copilot op rclone doctl sops netlify .wrangler
	containers/auth.json composer/auth.json google-chrome chromium Google/Chrome BraveSoftware microsoft-edge Firefox`
)

// credentials returns those places, less the ones that the user has opened.
func credentials() []string {
	paths := slices.Concat(
		under(home(), strings.Fields(homeCredentials)...),
		under(filepath.Join(home(), ".config"), strings.Fields(configCredentials)...),
		under(xdg.ConfigHome, strings.Fields(configCredentials)...),
		[]string{host.ClaudeHome(), LoginPath()},
	)
	// People link a history to /dev/null, which everything needs.
	opened := append(userPaths("MCP_GROK_READABLE"), os.DevNull)
	return slices.DeleteFunc(paths, func(path string) bool { return withinAny(resolve(path), opened) })
}
