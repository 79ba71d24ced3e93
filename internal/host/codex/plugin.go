package codex

import (
	"context"
	"slices"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

// pluginID names our plugin in our own marketplace, which is the same folder.
const pluginID = host.Product + "@" + host.Product

type installedPlugin struct {
	PluginID, Name string
	Enabled        bool
}

// ourPlugins lists our plugin once for each marketplace that it came from. It is false if Codex did not answer.
func ourPlugins(ctx context.Context) (plugins []installedPlugin, ok bool) {
	var list struct{ Installed []installedPlugin }
	ok = check.Answers(ctx, &list, "", "codex", "plugin", "list", "--json")
	return slices.DeleteFunc(list.Installed, func(p installedPlugin) bool { return p.Name != host.Product }), ok
}

// marketplaceRoot is the folder of our marketplace, or empty if Codex has none.
func marketplaceRoot(ctx context.Context) string {
	var list struct{ Marketplaces []struct{ Name, Root string } }
	check.Answers(ctx, &list, "", "codex", "plugin", "marketplace", "list", "--json")
	for _, marketplace := range list.Marketplaces {
		if marketplace.Name == host.Product {
			return marketplace.Root
		}
	}
	return ""
}

// HasPlugin also counts our marketplace, which stays when only the plugin is removed.
func (Host) HasPlugin(ctx context.Context) bool {
	plugins, _ := ourPlugins(ctx)
	return len(plugins) > 0 || marketplaceRoot(ctx) != ""
}

// AddPlugin points our marketplace at dir, and has Codex copy the plugin from it again. A copy from another marketplace goes afterwards.
func (Host) AddPlugin(ctx context.Context, dir string) error {
	if root := marketplaceRoot(ctx); root != "" && root != dir { // Codex does not replace a marketplace. The plugin's settings stay.
		if err := runPlugin(ctx, "marketplace", "remove", host.Product); err != nil {
			return err
		}
	}
	if err := runPlugin(ctx, "marketplace", "add", dir); err != nil {
		return err
	}
	if err := runPlugin(ctx, "add", pluginID); err != nil {
		return err
	}
	return removePlugins(ctx, pluginID)
}

// RemovePlugin removes every copy, and our marketplace.
func (Host) RemovePlugin(ctx context.Context) error {
	if err := removePlugins(ctx, ""); err != nil || marketplaceRoot(ctx) == "" {
		return err
	}
	return runPlugin(ctx, "marketplace", "remove", host.Product)
}

func removePlugins(ctx context.Context, except string) error {
	plugins, _ := ourPlugins(ctx)
	for _, plugin := range plugins {
		if plugin.PluginID == except {
			continue
		}
		if err := runPlugin(ctx, "remove", plugin.PluginID); err != nil {
			return err
		}
	}
	return nil
}

func runPlugin(ctx context.Context, args ...string) error {
	return host.Run(ctx, "codex", append([]string{"plugin"}, args...)...)
}
