package grok

import (
	"context"
	"os"
	"slices"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

type installedPlugin struct{ Name, Source string }

// ourPlugins lists the copies of our plugin. Grok keeps one for each source, and would load them all.
func ourPlugins(ctx context.Context) (plugins []installedPlugin) {
	check.Answers(ctx, &plugins, "", Executable(), "plugin", "list", "--json")
	return slices.DeleteFunc(plugins, func(p installedPlugin) bool { return p.Name != host.Product })
}

// HasPlugin asks Grok.
func (Host) HasPlugin(ctx context.Context) bool { return len(ourPlugins(ctx)) > 0 }

// AddPlugin leaves a plugin from dir in place, since Grok copies it again at the next start if a file's name or size has changed.
// Grok cannot give a plugin another source, so one from elsewhere is removed, once the new one is known to be valid.
func (h Host) AddPlugin(ctx context.Context, dir string) error {
	if installed := ourPlugins(ctx); len(installed) == 1 && sameFolder(installed[0].Source, dir) {
		return nil
	}
	if err := host.Run(ctx, Executable(), "plugin", "validate", dir); err != nil {
		return err
	}
	if err := h.RemovePlugin(ctx); err != nil {
		return err
	}
	return host.Run(ctx, Executable(), "plugin", "install", dir, "--trust")
}

// RemovePlugin removes every copy.
func (Host) RemovePlugin(ctx context.Context) error {
	for range ourPlugins(ctx) {
		if err := host.Run(ctx, Executable(), "plugin", "uninstall", host.Product, "--confirm"); err != nil {
			return err
		}
	}
	return nil
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
