package hosts_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/internal/check"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestInstallAndRemovalKeepTheUsersSettings(t *testing.T) {
	w := rig.New(t).Without("grok", "claude")
	files := map[string]string{
		"~/.codex/hooks.json":          "{\r\n  \"hooks\": {\r\n    \"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"true\"}]}]\r\n  }\r\n}\r\n",
		"~/.config/opencode/tui.jsonc": "\ufeff{\n  // My colours.\n  \"theme\": \"system\"\n}\n",
	}
	for path, text := range files {
		w.Write(path, text)
	}
	install := w.Plugin() + "/scripts/install"
	w.Run(install, "--yes")
	if again := w.Run(w.Installed(host.Product), "setup", "--yes"); !strings.Contains(again, "Nothing to change") {
		t.Errorf("a second setup said:\n%s", again)
	}
	if config := w.Read(rig.CodexConfig); !strings.Contains(config, "stop:1:0") || strings.Contains(config, "stop:0:0") {
		t.Errorf("our hook is not trusted, or the user's is:\n%s", config)
	}
	doctorSays(t, w, check.OK, map[string]string{"codex plugin": "enabled", "codex hooks": "trusted", "opencode plugin": "installed"})

	w.Write(rig.CodexConfig, strings.ReplaceAll(w.Read(rig.CodexConfig), "sha256:", "sha256:0"))
	doctorSays(t, w, check.Warn, map[string]string{"codex hooks": "not trusted: mail still wakes Codex, but its edits ignore claims"})
	w.Append("~/.config/opencode/plugins/agent-intercom.js", "// An older version.\n")
	doctorSays(t, w, check.Fail, map[string]string{"opencode plugin": "not as setup leaves it"})
	w.Run(install, "--yes")
	doctorSays(t, w, check.OK, map[string]string{"codex hooks": "trusted", "opencode plugin": "installed"})

	w.Run(install, "--remove", "--yes")
	for path, text := range files {
		if left := w.Read(path); left != text {
			t.Errorf("%s was %q, and is %q", path, text, left)
		}
	}
	if left := w.Read(rig.CodexConfig) + w.Run("ls", "-R", w.Path("~/.config/opencode")); strings.Contains(strings.ReplaceAll(left, w.Root, ""), host.Product) {
		t.Errorf("left after removal:\n%s", left)
	}
}

func TestCodexSettingsThatSetupCannotMendAreExplained(t *testing.T) {
	w := rig.New(t).Without("grok", "claude", "opencode").Unprivileged()
	w.Write("~/store/config.toml", w.Read(rig.CodexConfig))
	w.Run("sh", "-c", "ln -sf ~/store/config.toml ~/.codex/ && chmod 555 ~/store")
	expect.Has(t, w.Try("", host.Product, "setup", "--yes").Stderr, "run setup again for the lines")
	_, lines, _ := strings.Cut(w.Try("", host.Product, "setup", "--yes").Stderr, "add or replace:\n")
	w.Append("~/store/config.toml", lines)
	doctorSays(t, w, check.OK, map[string]string{"codex hooks": "installed and trusted"})

	w.Write("~/.codex/hooks.json", strings.Replace(w.Read("~/.codex/hooks.json"), `"Stop": [`, `"Stop": [1, `, 1))
	doctorSays(t, w, check.Warn, map[string]string{"codex hooks": "Codex cannot read"})
}

// doctorSays runs doctor, and looks for this verdict and these words in the named checks.
func doctorSays(t *testing.T, w *rig.World, verdict check.Verdict, details map[string]string) {
	t.Helper()
	var report struct{ Checks []check.Finding }
	w.Check(json.Unmarshal([]byte(w.Try("", w.Installed(host.Product), "doctor", "--json").Stdout), &report))
	for name, detail := range details {
		if !slices.ContainsFunc(report.Checks, func(f check.Finding) bool {
			return f.Check == name && f.Verdict == verdict && strings.Contains(f.Detail, detail)
		}) {
			t.Errorf("%s is not %s with %q: %+v", name, verdict, detail, report)
		}
	}
}
