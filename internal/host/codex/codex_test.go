package codex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

const usersHooks = `{
  "hooks": {
    "Stop": [
      {"hooks": [{"type": "command", "command": "true"}]}
    ]
  }
}
`

func edited(t *testing.T, edit func(string) (string, error), text string) string {
	t.Helper()
	text, err := edit(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestHooksAreAddedOnceAndRemovedWithoutTrace(t *testing.T) {
	for _, text := range []string{usersHooks, strings.ReplaceAll(usersHooks, "\n", "\r\n"), strings.TrimSpace(usersHooks)} {
		added := edited(t, withHooks, text)
		expect.Equal(t, "lines with a hook of ours", len(regexp.MustCompile(`(?m)^ {6}\{.*--host codex`).FindAllString(added, -1)), len(hookEvents))
		expect.Equal(t, "after removal", edited(t, withoutHooks, added), text)
		expect.Equal(t, "with a byte order mark, which Codex refuses", edited(t, withHooks, "\ufeff"+text), added)

		var formatted bytes.Buffer
		expect.Equal(t, "formatting", json.Indent(&formatted, []byte(added), "", "\t"), nil)
		expect.Equal(t, "after a formatter", edited(t, withHooks, formatted.String()), formatted.String())
		expect.Equal(t, "after an older version", edited(t, withHooks, strings.ReplaceAll(added, `"timeout": 10`, `"timeout": 5`)), added)
	}
}

func TestAFileThatCodexCannotLoadIsRefusedWithItsLine(t *testing.T) {
	for _, text := range []string{"{\n// Mine.\n\"hooks\": {}}", "{\n\"hooks\": {},}", "{\n\"hooks\": {"} {
		_, err := withHooks(text)
		expect.Has(t, fmt.Sprint(err), "line 2")
	}
}

func TestAPatchInACommandNamesItsFiles(t *testing.T) {
	const patch = " <<'END'\n*** Begin Patch\n*** Update File: a && b\n*** End Patch\nEND"
	for command, want := range map[string][]string{
		"apply_patch":                 {"/project/a && b"},
		"applypatch":                  {"/project/a && b"},
		"cd 'my src' && apply_patch":  {"/project/my src/a && b"},
		"cd /elsewhere&& apply_patch": {"/elsewhere/a && b"},
		"cat":                         nil,
		"cd src && cat":               nil,
	} {
		expect.Equal(t, command, patchedByCommand("/project", command+patch), want)
	}
}

// Codex gives a server only the variables that it names.
func TestTheServerIsGivenEveryDocumentedVariable(t *testing.T) {
	var plugin struct {
		MCPServers map[string]struct {
			Variables []string `json:"env_vars"`
		}
	}
	manual, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil || !host.ReadJSON("../../../plugin/codex/mcp.json", &plugin) {
		t.Fatal("the manual or the plugin cannot be read", err)
	}
	// All threads share the daemon's variables, so those for one session stay out. So do those of other hosts and of the shell.
	leftOut := regexp.MustCompile(`^CLAUDE_|_(SESSION_NAME|LEADER_SOCKET|MAX_DETACHED)$|^AGENT_INTERCOM_SESSION_ID$`)
	firstColumns := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(string(manual), -1), " ")
	names := regexp.MustCompile(`\b[A-Z]+_[A-Z_]+\b`).FindAllString(firstColumns, -1)
	expect.Has(t, strings.Join(names, " "), "AGENT_INTERCOM_HOME")
	for _, name := range names {
		if !leftOut.MatchString(name) && !slices.Contains(plugin.MCPServers[host.Product].Variables, name) {
			t.Errorf("plugin/codex/mcp.json lacks %s", name)
		}
	}
}
