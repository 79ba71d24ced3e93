package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agent-intercom/internal/host"
)

// Grok takes permission rules in two forms: lists of strings (allow, deny, ask), or a list of tables
// (rules). Where both stand it ignores the tables, so adding the wrong form would switch off the user's deny rules.
type permission struct {
	Allow, Deny, Ask *[]string
	Rules            []tableRule
}

type tableRule struct{ Action, Tool, Pattern string }

func (p permission) usesTables() bool {
	return len(p.Rules) > 0 && p.Allow == nil && p.Deny == nil && p.Ask == nil
}

func asTable(rule string) tableRule {
	tool, pattern, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
	return tableRule{"allow", strings.TrimSuffix(strings.ToLower(tool), "tool"), pattern}
}

func (r tableRule) fields() []string {
	return []string{"action = " + quote(r.Action), "tool = " + quote(r.Tool), "pattern = " + quote(r.Pattern)}
}

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// withRules adds the allow rules that a config.toml lacks, and leaves every other byte as it is.
func withRules(config string) (string, error) {
	return editEachRule(config, func(doc document, p permission, rule string) string {
		table := asTable(rule)
		switch {
		case p.usesTables() && slices.Contains(p.Rules, table), p.Allow != nil && slices.Contains(*p.Allow, rule):
			return doc.text
		case !p.usesTables():
			return doc.addElement("permission", "allow", quote(rule))
		case doc.find("permission.rules").isHeader:
			return doc.addTable("[[permission.rules]]", table.fields()...)
		default:
			return doc.addElement("permission", "rules", "{ "+strings.Join(table.fields(), ", ")+" }")
		}
	})
}

// withoutRules undoes withRules, also after Grok has rewritten the file in its own style.
func withoutRules(config string) (string, error) {
	return editEachRule(config, func(doc document, p permission, rule string) string {
		if i := slices.Index(p.Rules, asTable(rule)); i >= 0 {
			return doc.removeElement("permission.rules", i)
		}
		if p.Allow == nil || !slices.Contains(*p.Allow, rule) {
			return doc.text
		}
		// An empty list stays where it keeps tables from counting.
		if len(*p.Allow) == 1 && len(p.Rules) == 0 {
			return doc.removeKey("permission", "allow")
		}
		return doc.removeElement("permission.allow", slices.Index(*p.Allow, rule))
	})
}

func editEachRule(config string, edit func(document, permission, string) string) (string, error) {
	text := strings.TrimPrefix(config, "\ufeff")
	mark := config[:len(config)-len(text)]
	for _, rule := range host.AllowRules() {
		p, err := readPermission(text)
		if err != nil {
			return "", err
		}
		text = edit(parse(text), p, rule)
		if _, err := readPermission(text); err != nil {
			return "", fmt.Errorf("the rule %s does not fit the layout of [permission]: %w", rule, err)
		}
	}
	return mark + text, nil
}

func readPermission(text string) (permission, error) {
	var config struct{ Permission permission }
	err := toml.Unmarshal([]byte(text), &config)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return config.Permission, err
}
