package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"agent-intercom/internal/expect"
)

func TestAnEditGoesThroughALinkAndNeverReplacesIt(t *testing.T) {
	link, target := filepath.Join(t.TempDir(), "config"), filepath.Join(t.TempDir(), "dotfile")
	addLine := func(text string) (string, error) { return text + "ours\n", nil }
	expect.Equal(t, "linking", os.Symlink(target, link), nil)
	_, err := EditFile(link, "", addLine)
	expect.Has(t, fmt.Sprint(err), "is a link to a file that does not exist")

	expect.Equal(t, "writing", errors.Join(os.WriteFile(target, []byte("theirs\n"), 0o600), os.Chmod(target, 0o640)), nil)
	changes, err := EditFile(link, "", addLine)
	if err != nil || changes[0].Apply() != nil {
		t.Fatal("the edit failed", err)
	}
	info, _ := os.Stat(target)
	expect.Equal(t, "the target", fmt.Sprintf("%s%v", ReadSettings(target), info.Mode()), "theirs\nours\n-rw-r-----")
	expect.Equal(t, "still a link", isLink(link), true)
}
