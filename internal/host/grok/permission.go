package grok

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
)

// Permission is the [permission] table of a Grok configuration. Rules are written in lists (Allow, Ask, Deny),
// or as tables (Rules). Once any list is present, even an empty one, Grok ignores the tables.
type Permission struct {
	Allow []string    `toml:"allow"`
	Ask   []string    `toml:"ask,omitempty"`
	Deny  []string    `toml:"deny"`
	Rules []TableRule `toml:"rules,omitempty"`
	// DefaultMode is set only in Claude Code's settings.
	DefaultMode string `toml:"-"`
}

// TableRule is a rule that is written as a table.
type TableRule struct{ Action, Tool, Pattern string }

// RuleKinds are the kinds of tool that a rule in a list can name.
func RuleKinds() []string {
	return []string{"Bash", "Read", "Edit", "Write", "Grep", "Glob", "MCPTool", "WebFetch", "WebSearch"}
}

// Denials is every deny rule in the form of a list. It includes the tables that Grok would ignore, which can only deny more.
func (p Permission) Denials() []string { return slices.Concat(p.Deny, p.tables("deny")) }

func (p Permission) usesTables() bool {
	return len(p.Rules) > 0 && p.Allow == nil && p.Ask == nil && p.Deny == nil
}

// tables gives the tables with this action in the form of a list.
func (p Permission) tables(action string) (rules []string) {
	for _, rule := range p.Rules {
		for _, kind := range RuleKinds() {
			tool := strings.ToLower(kind)
			if rule.Action == action && slices.Contains([]string{"", "any", tool, strings.TrimSuffix(tool, "tool")}, rule.Tool) {
				rules = append(rules, strings.TrimSuffix(kind+"("+rule.Pattern+")", "()"))
			}
		}
	}
	return rules
}

// inForce gives the rules that Grok obeys, all in lists.
func (p Permission) inForce() Permission {
	if !p.usesTables() {
		return p
	}
	return Permission{Allow: p.tables("allow"), Ask: p.tables("ask"), Deny: p.tables("deny")}
}

func (p Permission) allows(rule string) bool { return slices.Contains(p.inForce().Allow, rule) }

// allowsOurTool also accepts a rule that allows our whole server.
func (p Permission) allowsOurTool(rule string) bool {
	return slices.ContainsFunc([]string{rule, "MCPTool(" + ToolPrefix + "*)", "mcp__" + host.Product, "mcp__" + ToolPrefix + "*"}, p.allows)
}

// mayAsk reports whether an ask rule might match an intercom call or a read.
func (p Permission) mayAsk() bool {
	return slices.ContainsFunc(p.inForce().Ask, func(rule string) bool {
		tool, _, _ := strings.Cut(strings.ToLower(rule), "(")
		return !slices.Contains([]string{"bash", "edit", "write", "webfetch", "websearch"}, tool)
	})
}

// NeverAsks reports whether a session started now in cwd can use the intercom and read files without
// a permission dialog: the user's configuration allows the tools, and no ask rule might outrank that.
func NeverAsks(cwd string) bool {
	user := readPermission(configPath())
	if !user.allowsOurTool(intercomRule) {
		return false
	}
	sources := []Permission{user, readPermission(filepath.Join(Home(), "managed_config.toml")), readPermission("/etc/grok/managed_config.toml")}
	sources = append(sources, claudePermissions(claude.Home())...)
	for dir := cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		sources = append(sources, readPermission(filepath.Join(dir, ".grok", "config.toml")))
		sources = append(sources, claudePermissions(filepath.Join(dir, ".claude"))...)
	}
	return !slices.ContainsFunc(sources, Permission.mayAsk)
}

// ImportedMode is the defaultMode that a session in cwd takes from Claude Code's settings, and the folder
// that holds those. Grok turns it into allow rules, which no flag takes back. The nearest file wins.
func ImportedMode(cwd string) (mode, folder string) {
	var folders []string
	for dir := cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Join(dir, ".claude"))
	}
	for _, folder := range append(folders, claude.Home()) {
		for _, permission := range slices.Backward(claudePermissions(folder)) {
			if permission.DefaultMode != "" {
				return permission.DefaultMode, folder
			}
		}
	}
	return "", ""
}

func parsePermission(config string) (Permission, error) {
	var parsed struct{ Permission Permission }
	err := toml.Unmarshal([]byte(config), &parsed)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return parsed.Permission, err
}

func readPermission(path string) Permission {
	permission, _ := parsePermission(string(host.ReadSettings(path))) // Grok gets no rules from a broken file either.
	return permission
}

// claudePermissions reads Claude Code's settings in dir, which Grok obeys too.
func claudePermissions(dir string) (found []Permission) {
	for _, name := range []string{"settings.json", "settings.local.json"} {
		var settings struct{ Permissions Permission }
		host.ReadJSON(filepath.Join(dir, name), &settings)
		found = append(found, settings.Permissions)
	}
	return found
}
