package codex

import (
	"context"
	"path/filepath"
	"slices"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

func configPath() string { return filepath.Join(home(), "config.toml") }

// Check looks at our plugin and our hooks.
func (Host) Check(ctx context.Context) []check.Finding {
	// One after the other, since two first starts of Codex may both try to create its databases.
	return []check.Finding{checkPlugin(ctx), checkHooks(ctx)}
}

func checkPlugin(ctx context.Context) check.Finding {
	const name check.Name = "codex plugin"
	plugins, ok := ourPlugins(ctx)
	switch {
	case !ok:
		return name.Warn("Codex did not say what it loads", "codex plugin list")
	case len(plugins) == 0: // The user may want the plugin in their other hosts only.
		return name.Warn("the plugin is not installed in Codex", check.Reinstall)
	case !slices.ContainsFunc(plugins, func(p installedPlugin) bool { return p.Enabled }):
		return name.Fail("installed, but disabled", host.EditCommand(configPath()))
	}
	return name.OK("enabled")
}

func checkHooks(ctx context.Context) check.Finding {
	const name check.Name = "codex hooks"
	const lost = ": mail still wakes Codex, but its edits ignore claims and other sessions' changes, and it is not reminded after compaction"
	hooks, fileBroken, err := ourHooks(ctx)
	switch {
	case err != nil:
		return name.Warn("Codex did not say what it loads", "codex doctor")
	case fileBroken && len(hooks) == 0:
		return name.Warn("Codex cannot read "+hooksPath()+lost, host.EditCommand(hooksPath()))
	case len(hooks) < len(hookEvents):
		return name.Warn("not loaded"+lost, host.SetupCommand())
	case slices.ContainsFunc(hooks, listedHook.untrusted):
		return name.Warn("not trusted"+lost, host.SetupCommand())
	case slices.ContainsFunc(hooks, func(h listedHook) bool { return !h.Enabled }):
		return name.Warn("switched off"+lost, "codex   # then /hooks")
	}
	return name.OK("installed and trusted")
}
