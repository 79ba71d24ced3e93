package claude

import (
	"bytes"
	"context"
	"encoding/json"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// Check looks at Claude Code's settings, our plugin and the login.
func (Host) Check(ctx context.Context) []check.Finding {
	hooks := checkHooks("", false)
	for _, path := range settingsFiles("") {
		var settings struct{ DisableAllHooks *bool }
		data := bytes.TrimSpace(host.ReadSettings(path))
		switch {
		case len(data) > 0 && json.Unmarshal(data, &settings) != nil:
			return []check.Finding{check.Name("claude config").Fail(path+" is not valid JSON settings, so Claude Code ignores it", host.EditCommand(path))}
		case settings.DisableAllHooks != nil:
			hooks = checkHooks(path, *settings.DisableAllHooks)
		}
	}
	return check.Together(ctx, check.One(CheckPlugin), check.Known(hooks), check.One(checkLogin))
}

// CheckPlugin checks that Claude Code loads our plugin.
func CheckPlugin(ctx context.Context) check.Finding {
	const name check.Name = "claude plugin"
	plugins, answered := ourPlugins(ctx)
	if !answered {
		return name.Warn("Claude Code did not say what it loads", "claude plugin list")
	}
	finding := name.Fail("the plugin is not installed in Claude Code", check.Reinstall)
	for _, plugin := range plugins {
		if plugin.Enabled {
			return name.OK("enabled")
		}
		finding = name.Fail("installed, but disabled", "claude plugin enable "+host.ShellWord(plugin.ID))
	}
	return finding
}

func checkHooks(path string, disabled bool) check.Finding {
	const name check.Name = "claude hooks"
	if disabled {
		return name.Fail("disableAllHooks is set, so a woken Claude stalls on a permission prompt", host.EditCommand(path))
	}
	return name.OK("not switched off")
}

func checkLogin(ctx context.Context) check.Finding {
	const name check.Name = "claude login"
	var status struct{ LoggedIn bool }
	if !check.Answers(ctx, &status, "", "claude", "auth", "status") || !status.LoggedIn {
		return name.Fail("Claude Code has no login or key", "claude auth login")
	}
	return name.OK("logged in, or has a key")
}
