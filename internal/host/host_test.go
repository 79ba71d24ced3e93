package host

import (
	"os/exec"
	"testing"
)

func TestShellWordSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "plain/path-1", "two words", "it's", "$HOME`id`;*", "a\nb", "é"} {
		if out, err := exec.Command("sh", "-c", "printf %s/ "+ShellWord(word)).Output(); err != nil || string(out) != word+"/" {
			t.Errorf("%q came back as %q: %v", word, out, err)
		}
	}
}
