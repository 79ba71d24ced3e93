package worker

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	t.Setenv("GROK_SANDBOX", "")
	for given, want := range map[string]string{
		"":                               ": --leader --session-id NEW",
		"--name w -m fast hello":         "w: --leader --session-id NEW -m fast hello",
		"-m fast --name=w":               "w: --leader --session-id NEW -m fast",
		"--name w -- -m fast":            "w: --leader --session-id NEW -m fast",
		"-m fast -- --name -p":           ": --leader --session-id NEW -m fast -- --name -p",
		"--leader -s=mine --sandbox off": ": --leader -s=mine --sandbox off",
		"-r title":                       ": --leader -r title",
		"-c hello":                       ": --leader hello --resume",
	} {
		w, err := Parse(strings.Fields(given))
		if err != nil {
			t.Fatalf("%q: %v", given, err)
		}
		got := w.Name + ": " + strings.Join(slices.Concat(w.options, w.rest), " ")
		if got != strings.Replace(want, "NEW", w.session, 1) {
			t.Errorf("%q gave %q, want %q", given, got, want)
		}
	}
	for _, given := range []string{"--name", "--name -m", "--name @team", "--name a\x1b", "--deny=Bash", "--name w -r title --leader-socket s"} {
		if _, err := Parse(strings.Fields(given)); err == nil || errors.Is(err, ErrHelp) {
			t.Errorf("%q gave %v", given, err)
		}
	}
	t.Setenv("GROK_SANDBOX", "strict")
	if _, err := Parse(nil); err == nil {
		t.Error("GROK_SANDBOX was not refused")
	}
}
