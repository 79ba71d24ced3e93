package rig

import "fmt"

// CodexConfig is the path of Codex's settings.
const CodexConfig = "~/.codex/config.toml"

func (w *World) configureCodex() {
	w.Write(CodexConfig, fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"

[projects.%q]
trust_level = "trusted"
`, w.Model.URL, w.Project))
	w.Write("~/.codex/app-server-daemon/settings.json", `{"updater":{"autoUpdateEnabled":false}}`)
}
