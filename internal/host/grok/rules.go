package grok

import (
	"fmt"
	"slices"
	"strings"

	"agent-intercom/internal/host"
)

func asTable(rule string) TableRule {
	tool, pattern, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
	return TableRule{"allow", strings.TrimSuffix(strings.ToLower(tool), "tool"), pattern}
}

func (r TableRule) fields() []string {
	return []string{"action = " + quote(r.Action), "tool = " + quote(r.Tool), "pattern = " + quote(r.Pattern)}
}

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// withRules adds the allow rules that a config.toml lacks, and leaves every other byte as it is.
// It keeps to the form that the user chose, since adding a list would switch off their tables.
func withRules(config string) (string, error) {
	return editEachRule(config, func(doc document, p Permission, rule string) string {
		table := asTable(rule)
		switch {
		case p.usesTables() && slices.Contains(p.Rules, table), slices.Contains(p.Allow, rule):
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
	if !strings.Contains(config, host.Product) { // A file without our rules need not even be valid.
		return config, nil
	}
	return editEachRule(config, func(doc document, p Permission, rule string) string {
		if i := slices.Index(p.Rules, asTable(rule)); i >= 0 {
			return doc.removeElement("permission.rules", i)
		}
		if !slices.Contains(p.Allow, rule) {
			return doc.text
		}
		// An empty list stays where it keeps tables from counting.
		if len(p.Allow) == 1 && len(p.Rules) == 0 {
			return doc.removeKey("permission", "allow")
		}
		return doc.removeElement("permission.allow", slices.Index(p.Allow, rule))
	})
}

func editEachRule(config string, edit func(document, Permission, string) string) (string, error) {
	text := strings.TrimPrefix(config, "\ufeff")
	mark := config[:len(config)-len(text)]
	for _, rule := range allowRules() {
		p, err := parsePermission(text)
		if err != nil {
			return "", err
		}
		doc := parse(text)
		if err := checkLetterCase(doc); err != nil {
			return "", err
		}
		text = edit(doc, p, rule)
		if _, err := parsePermission(text); err != nil {
			return "", fmt.Errorf("the rule %s does not fit the layout of [permission]: %w", rule, err)
		}
	}
	return mark + text, nil
}

// checkLetterCase refuses a key such as [Permission]. Grok ignores it, while the TOML library takes it for the real one.
func checkLetterCase(doc document) error {
	keys := []string{"permission", "permission.allow", "permission.ask", "permission.deny", "permission.rules"}
	for _, e := range doc.entries {
		if lower := strings.ToLower(e.path); lower != e.path && slices.Contains(keys, lower) {
			line := 1 + strings.Count(doc.text[:e.start], "\n")
			return fmt.Errorf("line %d: Grok ignores %s, which must be written %s", line, e.path, lower)
		}
	}
	return nil
}
