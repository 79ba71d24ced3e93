package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"strings"

	"agent-intercom/internal/host"
)

func claudeChecks(ctx context.Context) []Finding {
	hooks := claudeHooks("", false)
	// The later file outranks the earlier.
	for _, path := range []string{filepath.Join(host.ClaudeHome(), "settings.json"), ".claude/settings.json", ".claude/settings.local.json"} {
		var settings struct{ DisableAllHooks *bool }
		switch data := bytes.TrimSpace(settingsIn(path)); {
		case len(data) > 0 && json.Unmarshal(data, &settings) != nil:
			return []Finding{{"claude config", Fail, path + " is not valid JSON settings, so Claude Code ignores it", edit(path)}}
		case settings.DisableAllHooks != nil:
			hooks = claudeHooks(path, *settings.DisableAllHooks)
		}
	}
	return together(ctx, one(claudePlugin), known(hooks), one(claudeLogin))
}

func claudePlugin(ctx context.Context) Finding {
	const name = "claude plugin"
	var plugins []struct {
		ID      string
		Enabled bool
	}
	if !answers(ctx, &plugins, "", "claude", "plugin", "list", "--json") {
		return Finding{name, Warn, "Claude Code did not say what it loads", "claude plugin list"}
	}
	finding := Finding{name, Fail, "the plugin is not installed in Claude Code", reinstall}
	for _, plugin := range plugins {
		if strings.HasPrefix(plugin.ID, host.Product+"@") {
			if plugin.Enabled {
				return Finding{name, OK, "enabled", ""}
			}
			finding = Finding{name, Fail, "installed, but disabled", "claude plugin enable " + host.ShellWord(plugin.ID)}
		}
	}
	return finding
}

func claudeHooks(path string, disabled bool) Finding {
	const name = "claude hooks"
	if disabled {
		return Finding{name, Fail, "disableAllHooks is set, so a woken Claude stalls on a permission prompt", edit(path)}
	}
	return Finding{name, OK, "not switched off", ""}
}

func claudeLogin(ctx context.Context) Finding {
	const name = "claude login"
	var status struct{ LoggedIn bool }
	if !answers(ctx, &status, "", "claude", "auth", "status") || !status.LoggedIn {
		return Finding{name, Fail, "Claude Code has no login or key", "claude auth login"}
	}
	return Finding{name, OK, "logged in, or has a key", ""}
}
