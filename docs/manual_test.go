// Package docs_test keeps the manual in step with the programs.
package docs_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"agent-intercom/internal/mcptool/mcptest"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestToolsPageFollowsTheSchemas(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Tools\n\nThis is what a model is shown. The page is generated: `UPDATE_SNAPSHOTS=1 go test ./docs`. Required arguments are in bold.\n")
	for _, set := range []struct{ title, folder, manual string }{
		{"Mail", "intercom", "The server is `agent-intercom`. [Mail](intercom.md) describes the results."},
		{"Executor", "executor", "The server is `agent-intercom`. [The executor](executor.md) describes the results."},
		{"Grove", "grove", "The server is `grove`. [Grove](grove.md) describes the results."},
	} {
		var tools []struct {
			Name, Description string
			InputSchema       jsonschema.Schema
		}
		if err := json.Unmarshal([]byte(read(t, "../"+set.folder+"/tools/tools.json")), &tools); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", set.title, set.manual)
		for _, tool := range tools {
			fmt.Fprintf(&page, "\n### `%s`\n\n%s\n", tool.Name, tool.Description)
			if len(tool.InputSchema.Properties) > 0 {
				page.WriteString("\n| Argument | Type | |\n|---|---|---|\n")
			}
			for _, name := range names(&tool.InputSchema) {
				argument := tool.InputSchema.Properties[name]
				fmt.Fprintf(&page, "| %s | %s | %s |\n", label(&tool.InputSchema, name), typeOf(argument), strings.ReplaceAll(argument.Description, "|", `\|`))
			}
		}
	}
	mcptest.Golden(t, "tools.md", page.String())
}

// names lists an object's properties, the required ones first.
func names(object *jsonschema.Schema) []string {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(object.Properties)), func(name string) bool { return slices.Contains(object.Required, name) })
	return slices.Concat(object.Required, optional)
}

func label(object *jsonschema.Schema, name string) string {
	if slices.Contains(object.Required, name) {
		return "**`" + name + "`**"
	}
	return "`" + name + "`"
}

func typeOf(s *jsonschema.Schema) string {
	var parts []string
	for _, value := range s.Enum {
		parts = append(parts, fmt.Sprintf("`%v`", value))
	}
	for _, name := range names(s) {
		parts = append(parts, label(s, name))
	}
	if s.Items != nil {
		return "list of " + typeOf(s.Items)
	}
	return cmp.Or(strings.Join(parts, ", "), s.Type, strings.Join(s.Types, " or "))
}

func TestTheManualStaysShort(t *testing.T) {
	const limit = 15_900
	pages, _ := filepath.Glob("*.md")
	words := 0
	for _, page := range append(pages, "../README.md") {
		if page != "tools.md" { // It is generated, and the schemas have budgets of their own.
			words += len(strings.Fields(read(t, page)))
		}
	}
	if words > limit {
		t.Errorf("the manual has %d words, and may have %d; cut what is said twice, or what --help and the schemas say", words, limit)
	}
}

func TestConfigurationNamesEveryVariable(t *testing.T) {
	page := read(t, "configuration.md")
	ours := regexp.MustCompile(`"((?:AGENT_INTERCOM|MCP_GROK|GROVE|PI|CLAUDE_INTERCOM|CLAUDE_PEER)_[A-Z_]+)"`)
	for _, folder := range []string{"cmd", "executor", "grove", "hooks", "intercom", "internal", "plugin", "wake"} {
		err := filepath.WalkDir("../"+folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			for _, match := range ours.FindAllStringSubmatch(read(t, path), -1) {
				if !strings.Contains(page, "`"+match[1]+"`") {
					t.Errorf("%s reads %s, which configuration.md does not name", path, match[1])
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("*.md")
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w -]`)
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := read(t, filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))))
			if match[2] != "" && !slices.ContainsFunc(strings.Split(target, "\n"), func(line string) bool {
				anchor := strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(line), ""))
				return strings.HasPrefix(line, "#") && strings.ReplaceAll(anchor, " ", "-") == match[2]
			}) {
				t.Errorf("%s: no heading for %s", page, match[0])
			}
		}
	}
}
