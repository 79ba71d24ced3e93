package rig

import "fmt"

// OpenCodeConfig is the path of OpenCode's settings.
const OpenCodeConfig = "~/.config/opencode/opencode.json"

func (w *World) configureOpenCode() {
	w.Write(OpenCodeConfig, fmt.Sprintf(`{"model":"scripted/scripted","autoupdate":false,
"provider":{"scripted":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1"},"models":{"scripted":{}}}}}`, w.Model.URL))
	// Without these, OpenCode spends a minute trying to download its plugin library.
	w.Write("~/.config/opencode/node_modules/.keep", "")
	w.Write("~/.config/opencode/package-lock.json", `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`)
	// These only cost processor time.
	w.Write("~/.local/state/opencode/kv.json", `{"animations_enabled":false}`)
	w.Env = append(w.Env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1")
}

// OpenCode opens OpenCode and waits for its prompt. It has no session before its first turn, so there is no id to return.
func (w *World) OpenCode(args ...string) *Terminal {
	w.t.Helper()
	window := w.Terminal("opencode", args...)
	window.See("ctrl+p")
	return window
}
