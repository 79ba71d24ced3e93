package claude

import (
	"context"
	"slices"
	"strings"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// pluginID names our plugin in our own marketplace, which is the same folder.
const pluginID = host.Product + "@" + host.Product

type installedPlugin struct {
	ID      string
	Enabled bool
}

// ourPlugins lists our plugin once for each marketplace that it came from. It is false if Claude Code did not answer.
func ourPlugins(ctx context.Context) (plugins []installedPlugin, ok bool) {
	ok = check.Answers(ctx, &plugins, "", "claude", "plugin", "list", "--json")
	return slices.DeleteFunc(plugins, func(p installedPlugin) bool { return !strings.HasPrefix(p.ID, host.Product+"@") }), ok
}

func hasMarketplace(ctx context.Context) bool {
	type marketplace struct{ Name string }
	var marketplaces []marketplace
	check.Answers(ctx, &marketplaces, "", "claude", "plugin", "marketplace", "list", "--json")
	return slices.Contains(marketplaces, marketplace{host.Product})
}

// HasPlugin also counts our marketplace, which stays when only the plugin is uninstalled.
func (Host) HasPlugin(ctx context.Context) bool {
	plugins, _ := ourPlugins(ctx)
	return len(plugins) > 0 || hasMarketplace(ctx)
}

// AddPlugin points our marketplace at dir, and installs or updates the plugin from it.
// A copy from another marketplace goes afterwards, since each would start a server.
func (Host) AddPlugin(ctx context.Context, dir string) error {
	plugins, _ := ourPlugins(ctx)
	if err := runPlugin(ctx, "marketplace", "add", dir); err != nil {
		return err
	}
	action := "install"
	if slices.ContainsFunc(plugins, func(p installedPlugin) bool { return p.ID == pluginID }) {
		action = "update"
	}
	if err := runPlugin(ctx, action, pluginID); err != nil {
		return err
	}
	return uninstallOthers(ctx, plugins)
}

// RemovePlugin removes every copy. The one from our marketplace goes with that.
func (Host) RemovePlugin(ctx context.Context) error {
	plugins, _ := ourPlugins(ctx)
	if err := uninstallOthers(ctx, plugins); err != nil || !hasMarketplace(ctx) {
		return err
	}
	return runPlugin(ctx, "marketplace", "remove", host.Product)
}

func uninstallOthers(ctx context.Context, plugins []installedPlugin) error {
	for _, plugin := range plugins {
		if plugin.ID == pluginID {
			continue
		}
		if err := runPlugin(ctx, "uninstall", plugin.ID); err != nil {
			return err
		}
	}
	return nil
}

func runPlugin(ctx context.Context, args ...string) error {
	return host.Run(ctx, "claude", append([]string{"plugin"}, args...)...)
}
