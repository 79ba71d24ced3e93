package git_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/internal/git"
)

func newRepository(t *testing.T) (dir string) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := git.User(dir).Run(t.Context(), "init", "--quiet"); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestInheritedVariablesCannotChooseTheRepository(t *testing.T) {
	dir, other := newRepository(t), newRepository(t)
	t.Setenv("GIT_DIR", filepath.Join(other, ".git"))
	got, err := git.User(dir).Run(t.Context(), "rev-parse", "--absolute-git-dir")
	if want := filepath.Join(dir, ".git"); err != nil || got != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyUserReadsTheUsersConfiguration(t *testing.T) {
	dir := newRepository(t)
	if err := os.WriteFile(filepath.Join(os.Getenv("HOME"), ".gitconfig"), []byte("[user]\nname = Ada\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := git.User(dir).Run(t.Context(), "config", "user.name"); got != "Ada" {
		t.Errorf("User read %q, %v", got, err)
	}
	if got, err := git.Private(filepath.Join(dir, ".git")).Run(t.Context(), "config", "user.name"); git.ExitCode(err) != 1 {
		t.Errorf("Private read %q, %v", got, err)
	}
}

func TestFeedTakesMoreThanAPipeHolds(t *testing.T) {
	out, err := git.User(newRepository(t)).Feed(t.Context(), strings.Repeat("nothing\n", 20_000), "cat-file", "--batch-check")
	if got := strings.Count(out, "missing"); err != nil || got != 20_000 {
		t.Fatalf("got %d answers, %v", got, err)
	}
}

func TestFailuresAreTyped(t *testing.T) {
	g := git.User(newRepository(t))
	err := g.Each(t.Context(), '\n', func(string) {}, "cat-file", "blob", "nothing")
	if failure, ok := errors.AsType[*git.Error](err); !ok || failure.Code != 128 || !strings.Contains(failure.Stderr, "nothing") {
		t.Errorf("got %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := g.Run(t.Context(), "version"); !errors.Is(err, git.ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}
