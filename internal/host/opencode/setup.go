package opencode

import (
	"cmp"
	"context"
	_ "embed" // for the plugin
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
	"agent-intercom/internal/jsonlist"
)

//go:embed plugin.js
var plugin string

// OpenCode takes only a file's default export, and loads a plugin into its window only if tui.json lists it.
const (
	pluginFile  = "plugins/" + host.Product + ".js"
	windowFile  = host.Product + ".tui.js"
	windowText  = `export { tui as default } from "./` + pluginFile + `"` + "\n"
	windowEntry = `"./` + windowFile + `"`
)

// configPath is a file in OpenCode's own folder, which follows the XDG convention on macOS too.
func configPath(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(xdg.Home, ".config")), "opencode", name)
}

// windowSettings is the file whose list of plugins we edit. OpenCode joins the lists of tui.json and tui.jsonc.
func windowSettings() string {
	plain, commented := configPath("tui.json"), configPath("tui.jsonc")
	text := string(host.ReadSettings(commented))
	if _, err := os.Stat(plain); err != nil && text != "" || strings.Contains(text, windowEntry) {
		return commented
	}
	return plain
}

// Install writes the plugin, and lists it for the window.
func (h Host) Install() ([]host.Change, error) {
	if !h.Program().Installed() {
		return nil, nil
	}
	const summary = "write the plugin that adds our servers and wakes the session on screen\n" +
		"it allows intercom_* and task_status, and makes the job tools ask, unless your own rules say otherwise"
	listing, err := host.EditFile(windowSettings(), "list "+windowFile+" as a plugin", withEntry)
	return slices.Concat(
		host.WriteFile(configPath(pluginFile), []byte(plugin), 0o644, summary),
		host.WriteFile(configPath(windowFile), []byte(windowText), 0o644, "write the line that loads it into the window"),
		listing), err
}

// Remove undoes Install.
func (Host) Remove() (changes []host.Change, err error) {
	for _, name := range []string{"tui.json", "tui.jsonc"} {
		listing, err := host.EditFile(configPath(name), "no longer list "+windowFile, withoutEntry)
		if err != nil {
			return nil, err
		}
		changes = append(changes, listing...)
	}
	return slices.Concat(changes,
		host.DeleteFile(configPath(windowFile), "delete the line that loads the plugin into the window"),
		host.DeleteFile(configPath(pluginFile), "delete the plugin")), nil
}

func isOurEntry(item json.RawMessage) bool { return string(item) == windowEntry }

func withEntry(text string) (string, error) {
	plugins, err := jsonlist.Open(text, "plugin")
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(plugins.Items, isOurEntry) {
		plugins.Append(json.RawMessage(windowEntry))
	}
	return plugins.Text(), nil
}

func withoutEntry(text string) (string, error) {
	if !strings.Contains(text, windowEntry) {
		return text, nil
	}
	plugins, err := jsonlist.Open(text, "plugin")
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(plugins.Items, isOurEntry)
	if i < 0 {
		return text, nil
	}
	plugins.Delete(i)
	return plugins.Text(), nil
}

// Check compares what is installed with what setup would install.
func (h Host) Check(context.Context) []check.Finding {
	const name check.Name = "opencode plugin"
	changes, err := h.Install()
	finding := name.OK("installed")
	switch {
	case err != nil:
		finding = name.Fail(windowSettings()+" is not valid settings", host.EditCommand(windowSettings()))
	case len(host.ReadSettings(configPath(pluginFile))) == 0: // The user may want the plugin in their other hosts only.
		finding = name.Warn("the plugin is not installed in OpenCode", host.SetupCommand())
	case len(changes) > 0:
		finding = name.Fail(changes[0].Path+" is not as setup leaves it, so a window may not be woken", host.SetupCommand())
	case os.Getenv("OPENCODE_PURE") != "":
		finding = name.Fail("OPENCODE_PURE is set, which turns plugins off", "unset OPENCODE_PURE")
	}
	return []check.Finding{finding}
}
