package grok

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNeverAsks(t *testing.T) {
	const allow = "[permission]\nallow = [\"MCPTool(agent-intercom__intercom_*)\"]\n"
	const table = "[[permission.rules]]\naction = \"allow\"\ntool = \"mcp\"\npattern = \"agent-intercom__intercom_*\"\n"
	for name, c := range map[string]struct {
		user, path, text string
		want             bool
	}{
		"no rule":            {},
		"commented out":      {user: "[permission]\n# allow = [\"MCPTool(agent-intercom__*)\"]"},
		"list":               {user: allow, want: true},
		"saved on Windows":   {user: "\ufeff[permission]\r\nallow = [\"mcp__agent-intercom\"]\r\n", want: true},
		"table":              {user: table, want: true},
		"table beside lists": {user: "[permission]\ndeny = []\n" + table},
		"asks for commands":  {user: allow + `ask = ["Bash(git push)"]`, want: true},
		"asks for MCP":       {user: allow + `ask = ["MCPTool(*)"]`},
		"project asks":       {user: allow, path: ".grok/config.toml", text: "[permission]\nask = [\"Read(.env)\"]"},
		"Claude's settings":  {user: allow, path: ".claude/settings.local.json", text: `{"permissions":{"ask":["Grep"]}}`},
	} {
		home, project := t.TempDir(), t.TempDir()
		t.Setenv("GROK_HOME", home)
		t.Setenv("CLAUDE_CONFIG_DIR", home)
		write(t, filepath.Join(home, "config.toml"), c.user)
		if c.path != "" {
			write(t, filepath.Join(project, c.path), c.text)
		}
		if got := NeverAsks(filepath.Join(project, "sub")); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		t.Fatalf("cannot write %s", path)
	}
}
