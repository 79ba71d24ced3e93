package host

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

type rules struct {
	Allow, Ask, Deny []string
	Rules            []struct{ Action, Tool, Pattern string }
}

// listed puts the rules that are written as tables into the lists. Grok ignores tables once there is a list.
func (r rules) listed() rules {
	if r.Allow != nil || r.Ask != nil || r.Deny != nil {
		return r
	}
	for _, rule := range r.Rules {
		if rule.Action == "ask" {
			r.Ask = append(r.Ask, rule.Tool)
		} else if rule.Action == "allow" && rule.Tool == "mcp" {
			r.Allow = append(r.Allow, "MCPTool("+rule.Pattern+")")
		}
	}
	return r
}

// GrokNeverAsks reports whether a Grok session started now in cwd can use the intercom and read
// files without a permission dialog: the user's configuration allows the tools, and no ask rule might outrank that.
func GrokNeverAsks(cwd string) bool {
	user := grokRules(filepath.Join(GrokHome(), "config.toml"))
	broader := []string{AllowRules()[0], "MCPTool(" + Product + "__*)", "mcp__" + Product, "mcp__" + Product + "__*"}
	if !slices.ContainsFunc(user.Allow, func(rule string) bool { return slices.Contains(broader, rule) }) {
		return false
	}
	sources := []rules{user, grokRules(filepath.Join(GrokHome(), "managed_config.toml")), grokRules("/etc/grok/managed_config.toml")}
	sources = append(sources, claudeRules(ClaudeHome())...)
	for dir := cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		sources = append(sources, grokRules(filepath.Join(dir, ".grok", "config.toml")))
		sources = append(sources, claudeRules(filepath.Join(dir, ".claude"))...)
	}
	return !slices.ContainsFunc(sources, rules.mayAsk)
}

func (r rules) mayAsk() bool {
	return slices.ContainsFunc(r.Ask, func(rule string) bool {
		tool, _, _ := strings.Cut(strings.ToLower(rule), "(")
		return !slices.Contains([]string{"bash", "edit", "write", "webfetch", "websearch"}, tool)
	})
}

func grokRules(path string) rules {
	var config struct{ Permission rules }
	data, _ := os.ReadFile(path)
	_ = toml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &config) // Grok gets no rules from a broken file either.
	return config.Permission.listed()
}

// claudeRules reads Claude Code's settings, which Grok obeys too.
func claudeRules(dir string) (found []rules) {
	for _, name := range []string{"settings.json", "settings.local.json"} {
		var settings struct{ Permissions rules }
		readJSON(filepath.Join(dir, name), &settings)
		found = append(found, settings.Permissions)
	}
	return found
}
