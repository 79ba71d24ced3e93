package sandbox

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const loginCommandKey = "auth_provider_command"

// config returns the config.toml of the private home.
func (p *Plan) config() ([]byte, error) {
	var c struct {
		NoWebSearch bool `toml:"disable_web_search"`
		settings
		Shell struct {
			Exclude     []string          `toml:"exclude"`
			Set         map[string]string `toml:"set"`
			IncludeOnly []string          `toml:"include_only"`
		} `toml:"shell_environment_policy"`
		Plugins struct {
			Disabled []string `toml:"disabled"`
		} `toml:"plugins"`
		// Else Claude Code's allow rules would add to the run's, where no sandbox hides them.
		Claude struct {
			Imported bool `toml:"imported"`
		} `toml:"claude_compat"`
		// Both of these, left false, keep a start-up file's exports out of commands.
		Session struct {
			LoadEnvrc bool `toml:"load_envrc"`
		} `toml:"session"`
		Toolset struct {
			Bash struct {
				LoginShellCapture bool `toml:"login_shell_capture"`
			} `toml:"bash"`
		} `toml:"toolset"`
	}
	c.settings = p.settings
	c.Auth, c.AuthAlias = maps.Clone(c.Auth), maps.Clone(c.AuthAlias)
	delete(c.Auth, loginCommandKey) // it runs outside, where the user's credentials are
	delete(c.AuthAlias, loginCommandKey)
	c.Permission = permission{Allow: p.Allow, Deny: append(p.settings.Permission.denials(), p.Deny...)}
	// A subagent does not inherit the plan's list of tools, but these hold for it too.
	if c.NoWebSearch = !p.Network; !p.Network {
		c.Permission.Deny = append(c.Permission.Deny, "WebFetch", "WebSearch")
	}
	if len(p.MCPServers) == 0 {
		c.Permission.Deny = append(c.Permission.Deny, "MCPTool")
	}
	c.Shell.IncludeOnly = slices.Sorted(maps.Keys(p.Env.Commands))
	// Else Grok puts a login shell's PATH first, and the worker's python is not the one that verify runs.
	c.Shell.Exclude, c.Shell.Set = []string{"PATH"}, map[string]string{"PATH": p.Env.Commands["PATH"]}
	c.Plugins.Disabled, c.Claude.Imported = claudePlugins(), true
	return toml.Marshal(c)
}

// claudePlugins names the plugins that Grok would load from Claude Code, with their MCP servers, if no sandbox hid them.
func claudePlugins() []string {
	var installed struct {
		Plugins map[string]json.RawMessage `json:"plugins"`
	}
	data, _ := os.ReadFile(filepath.Join(home(), ".claude", "plugins", "installed_plugins.json"))
	_ = json.Unmarshal(data, &installed)
	var names []string
	for id := range installed.Plugins {
		name, _, _ := strings.Cut(id, "@")
		names = append(names, name)
	}
	return names
}
