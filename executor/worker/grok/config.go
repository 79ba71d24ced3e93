package grok

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agent-intercom/internal/host/claude"
	grokhost "agent-intercom/internal/host/grok"
)

// config returns the config.toml of the private home.
func (s *Session) config() ([]byte, error) {
	var c struct {
		settings
		Shell struct {
			Exclude     []string          `toml:"exclude"`
			Set         map[string]string `toml:"set"`
			IncludeOnly []string          `toml:"include_only"`
		} `toml:"shell_environment_policy"`
		Plugins struct {
			Disabled []string `toml:"disabled"`
		} `toml:"plugins"`
		// Otherwise Claude Code's allow rules would add to the run's, where no sandbox hides them.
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
	w := s.worker
	c.settings = w.settings
	c.Skills.Paths = s.skillDirs()
	c.Permission = grokhost.Permission{Allow: w.Allow, Deny: append(w.settings.Permission.Denials(), w.Deny...)}
	// A subagent does not inherit the session's list of tools, but these hold for it too.
	if !w.Network {
		c.NoWebSearch = true
		c.Permission.Deny = append(c.Permission.Deny, "WebFetch", "WebSearch")
	}
	if len(w.MCPServers) == 0 {
		c.Permission.Deny = append(c.Permission.Deny, "MCPTool")
	}
	// Commands get the sandbox's environment, and none of Grok's own. PATH is set again because Grok would put
	// a login shell's first, and the worker's python would then not be the one that verify runs.
	c.Shell.IncludeOnly = slices.Sorted(maps.Keys(s.box.Env))
	c.Shell.Exclude, c.Shell.Set = append(slices.Sorted(maps.Keys(s.ownVariables)), "PATH"), map[string]string{}
	for name, value := range s.box.Env {
		// Grok matches the excluded names in any letter case.
		if slices.ContainsFunc(c.Shell.Exclude, func(excluded string) bool { return strings.EqualFold(excluded, name) }) {
			c.Shell.Set[name] = value
		}
	}
	c.Plugins.Disabled, c.Claude.Imported = claudePlugins(), true
	return toml.Marshal(c)
}

// claudePlugins names the plugins that Grok would load from Claude Code, with their MCP servers, if no sandbox hid them.
func claudePlugins() []string {
	var installed struct {
		Plugins map[string]json.RawMessage `json:"plugins"`
	}
	data, _ := os.ReadFile(filepath.Join(claude.Home(), "plugins", "installed_plugins.json"))
	_ = json.Unmarshal(data, &installed)
	var names []string
	for id := range installed.Plugins {
		name, _, _ := strings.Cut(id, "@")
		names = append(names, name)
	}
	return names
}
