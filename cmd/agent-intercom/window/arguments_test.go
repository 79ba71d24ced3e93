package window

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/adrg/xdg"

	"agent-intercom/internal/host"
)

func parse(line string) (*Window, error) {
	words := strings.Fields(line)
	return Parse(host.Kind(words[0]), words[1:])
}

func TestParse(t *testing.T) {
	t.Setenv("GROK_SANDBOX", "")
	t.Setenv("HOME", t.TempDir())
	xdg.Reload()
	t.Chdir(t.TempDir())
	newID := regexp.MustCompile(`[-0-9a-f]{36}`)
	for given, want := range map[string]string{
		"grok":                                ": --leader --session-id NEW",
		"grok --name w -m fast hello":         "w: --leader --session-id NEW -m fast hello",
		"grok -m fast --name=w":               "w: --leader --session-id NEW -m fast",
		"grok --name w -- -m fast":            "w: --leader --session-id NEW -m fast",
		"grok -m fast -- --name -p":           ": --leader --session-id NEW -m fast -- --name -p",
		"grok --leader -s=mine --sandbox off": ": --leader -s=mine --sandbox off",
		"grok -r title":                       ": --leader -r title",
		"grok -c hello":                       ": --leader hello --resume",

		"grok --detach --name w --worktree":            "w, worktree: --permission-mode default --leader --session-id NEW",
		"grok --worktree --name w --detach --yolo":     "w, worktree: --leader --session-id NEW --yolo",
		"grok --name w --worktree feature":             "w: --leader --session-id NEW --worktree feature",
		"claude --name w --worktree -- hello -c":       "w, worktree: --name w hello -c",
		"claude --name w --cwd /":                      "w: --name w",
		"claude --name w --detach hello":               "w: --permission-mode manual --name w hello",
		"claude --name w --detach --permission-mode=x": "w: --name w --permission-mode=x",
	} {
		w, err := parse(given)
		if err != nil {
			t.Fatalf("%q: %v", given, err)
		}
		got := w.Name
		if w.Worktree {
			got += ", worktree"
		}
		got = fmt.Sprintf("%s: %s", got, strings.Join(slices.Concat(w.Options, w.Rest), " "))
		if got = newID.ReplaceAllString(got, "NEW"); got != want {
			t.Errorf("%q gave %q, want %q", given, got, want)
		}
	}
	for _, given := range []string{"grok --name", "grok --name -m", "grok --name @team", "grok --name a\x1b", "grok --deny=Bash",
		"grok --name w -r title --leader-socket s", "grok --detach", "grok --detach --name w --leader-socket s", "grok --cwd /no/such",
		"claude -p hi", "claude --bare"} {
		if _, err := parse(given); err == nil || errors.Is(err, ErrHelp) {
			t.Errorf("%q gave %v", given, err)
		}
	}
	t.Setenv("GROK_SANDBOX", "strict")
	if _, err := parse("grok"); err == nil {
		t.Error("GROK_SANDBOX was not refused")
	}
}
