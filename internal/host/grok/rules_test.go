package grok

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
)

var layouts = map[string]string{
	"empty":            "",
	"no permission":    "# mine\n[cli]\nauto_update = false # why\n",
	"only deny":        "[permission] # careful\ndeny = [\"Bash(rm *)\"]\n\n[cli]\nx = 1\n",
	"header last":      "[cli]\nx = 1\n[permission] # later\n",
	"one line":         "[permission]\nallow = ['Read', \"Bash(echo ])\"] # ok\n",
	"many lines":       "[permission]\nallow = [ # [these]\n    # reading\n    \"Read\", # safe\n    \"Grep\"\n]\n",
	"quoted keys":      "[ \"permission\" ]\n'allow' = [\"Read\"]\n",
	"dotted":           "permission.deny = [\"Edit\"]\n[cli]\nx = 1\n",
	"dotted allow":     "permission . allow = [\"Read\"]\n",
	"inline":           "permission = { deny = [\"Edit\"] }\n",
	"inline allow":     "permission = { allow = [\"Read\"], deny = [] }\n",
	"inline empty":     "permission = {}\n",
	"decoys":           "note = '''\n[permission]\nallow = []\n'''\n[other.permission]\nallow = [\"x\"]\n",
	"tables":           "[[permission.rules]]\naction = \"deny\"\ntool = \"bash\" # all\n\n[cli]\nx = 1\n",
	"inline tables":    "[permission]\nrules = [\n  { action = \"deny\", tool = \"bash\", pattern = \"}\" },\n]\n",
	"both forms":       "[permission]\nallow = []\nrules = [{ action = \"allow\", tool = \"bash\" }]\n",
	"other permission": "[permission]\nprompt_policy = \"ask\"\n",
}

func TestRulesAreAddedOnceAndRemovedWithoutTrace(t *testing.T) {
	for name, layout := range layouts {
		for saved, config := range map[string]string{
			"as is":            layout,
			"from Windows":     "\ufeff" + strings.ReplaceAll(layout, "\n", "\r\n"),
			"no last line end": strings.TrimSuffix(layout, "\n"),
		} {
			t.Run(name+"/"+saved, func(t *testing.T) {
				added := edited(t, withRules, config)
				before, after := permissionOf(t, config), permissionOf(t, added)
				if before.usesTables() != after.usesTables() {
					t.Errorf("Grok would read another form of the rules:\n%s", added)
				}
				for _, rule := range allowRules() {
					if after.usesTables() && !slices.Contains(after.Rules, asTable(rule)) || !after.usesTables() && !slices.Contains(after.Allow, rule) {
						t.Errorf("%s is missing:\n%s", rule, added)
					}
				}
				if strings.Contains(config, "\r") && strings.Count(added, "\r\n") != strings.Count(added, "\n") {
					t.Errorf("mixed line ends: %q", added)
				}
				if diff := cmp.Diff(added, edited(t, withRules, added)); diff != "" {
					t.Errorf("adding again:\n%s", diff)
				}
				if diff := cmp.Diff(config, edited(t, withoutRules, added)); diff != "" {
					t.Errorf("removing from\n%s\n%s", added, diff)
				}
			})
		}
	}
}

func TestRulesAreRemovedFromARewrittenFile(t *testing.T) {
	for name, layout := range layouts {
		var settings any
		if err := toml.Unmarshal([]byte(edited(t, withRules, layout)), &settings); err != nil {
			t.Fatal(err)
		}
		var rewritten strings.Builder
		if err := toml.NewEncoder(&rewritten).SetArraysMultiline(true).Encode(settings); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(permissionOf(t, layout), permissionOf(t, edited(t, withoutRules, rewritten.String()))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestBrokenConfigIsRefusedWithItsLine(t *testing.T) {
	for _, config := range []string{"[cli]\nx = \n", "[permission]\nallow = \"Read\"\n", "[permission]\nAllow = []\n", "\n[Permission]\ndeny = []\n"} {
		if _, err := withRules(config); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q: %v", config, err)
		}
		if left := edited(t, withoutRules, config); left != config {
			t.Errorf("removal made %q of %q", left, config)
		}
	}
}

func edited(t *testing.T, edit func(string) (string, error), config string) string {
	t.Helper()
	text, err := edit(config)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func permissionOf(t *testing.T, config string) Permission {
	t.Helper()
	p, err := parsePermission(strings.TrimPrefix(config, "\ufeff"))
	if err != nil {
		t.Fatal(err)
	}
	return p
}
