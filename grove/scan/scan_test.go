package scan

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write takes paths and contents in turn.
func write(t *testing.T, root string, files ...string) string {
	t.Helper()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(root, pair[0])
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(pair[1]), 0o700))
	}
	return root
}

// newProject also hides the user's own git configuration.
func newProject(t *testing.T, files ...string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	return write(t, t.TempDir(), files...)
}

func runGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).Output()
	check(t, err)
	return string(out)
}

func mustScan(t *testing.T, root string, opts Options) *Result {
	t.Helper()
	if opts.MaxTime == 0 {
		opts.MaxTime = time.Hour
	}
	result, err := Project(t.Context(), root, opts)
	check(t, err)
	return result
}

func paths(result *Result) (paths []string) {
	for _, file := range result.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

func wantPaths(t *testing.T, result *Result, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, paths(result)); diff != "" {
		t.Error(diff)
	}
}

func TestEverySkipHasItsReason(t *testing.T) {
	root := newProject(t, ".gitignore", "*.gen.go\n!keep.gen.go\nout/\n", "a.gen.go", "", "keep.gen.go", "", "out/a.go", "",
		"web/node_modules/a.js", "", "old/a.go", "", "web/a.min.js", "", "big.go", strings.Repeat("\n", MaxFileSize+1),
		"video.ts", "G\x00", "logo.png", "\x00", "bin/deploy", "#!/bin/sh\n", "web/old", "")
	check(t, os.Symlink(t.TempDir(), filepath.Join(root, "link")))
	check(t, unix.Mkfifo(filepath.Join(root, "pipe.go"), 0o600))
	temp, progress := t.TempDir(), ""
	result := mustScan(t, root, Options{
		Exclude: []string{"old/", "*.min.js"}, TempDir: temp,
		Progress: func(done, total int) { progress += fmt.Sprint(done, "/", total, " ") },
	})
	wantPaths(t, result, "keep.gen.go")
	want := []Skip{
		{"a.gen.go", SkipIgnored}, {"big.go", SkipTooLarge}, {"link", SkipSymlink}, {"old/", SkipExcluded}, {"out/", SkipIgnored},
		{"pipe.go", SkipSpecial}, {"video.ts", SkipBinary}, {"web/a.min.js", SkipExcluded}, {"web/node_modules/", SkipBuiltIn},
	}
	if diff := cmp.Diff(want, result.Skipped); diff != "" {
		t.Error(diff)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 || result.Seen != 7 || progress != "1/4 2/4 3/4 4/4 " {
		t.Errorf("left %v behind, saw %d files, reported %q", left, result.Seen, progress)
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	root := newProject(t)
	for _, dir := range []string{"", "a/", "a/b/", "b/", "b/a/", "c d/é/"} {
		write(t, root, dir+"x.go", "", dir+"y.py", "")
	}
	gitDir := t.TempDir()
	runGit(t, gitDir, "init", "-q", "--bare")
	patterns := []string{"*", "*.go", "*/", "a", "a/", "/a", "b/*", "**/b", "a/**", "x.*", "/y.py", "[!x].*", "?.py", "a/b/x.go", "é"}
	random := rand.New(rand.NewPCG(1, 2))
	rules := func() (text string) {
		for range random.IntN(5) {
			text += []string{"", "", "!"}[random.IntN(3)] + patterns[random.IntN(len(patterns))] + "\n"
		}
		return text
	}
	for range 60 {
		outer, inner := rules(), rules()
		write(t, root, ".gitignore", outer, "a/.gitignore", inner)
		listed := runGit(t, root, "--git-dir", gitDir, "--work-tree", root, "ls-files", "-z", "--others", "--exclude-standard")
		want := slices.DeleteFunc(strings.Split(listed, "\x00"), func(path string) bool { return identify(path).Role == "" })
		if got := paths(mustScan(t, root, Options{})); !slices.Equal(got, want) {
			t.Fatalf("with %q and a/ %q, read %q, want %q", outer, inner, got, want)
		}
	}
}

func TestRepositories(t *testing.T) {
	root := newProject(t, ".gitignore", "*.gen.go\n/scratch\n", "pkg/tracked.gen.go", "", "pkg/loose.gen.go", "", "pkg/private.go", "",
		"scratch/deep/a.gen.go", "")
	runGit(t, root, "init", "-q")
	runGit(t, root, "add", "-f", ".gitignore", "pkg/tracked.gen.go")
	runGit(t, root, "commit", "-qm", "first")
	write(t, root, ".git/info/exclude", "private.go\n", "nested/.gitignore", "b.go\n", "nested/a.gen.go", "", "nested/b.go", "")
	runGit(t, filepath.Join(root, "nested"), "init", "-q")
	linked := filepath.Join(t.TempDir(), "linked")
	runGit(t, root, "worktree", "add", "-q", linked)
	write(t, linked, "private.go", "")

	wantPaths(t, mustScan(t, root, Options{}), "nested/a.gen.go", "pkg/tracked.gen.go")
	wantPaths(t, mustScan(t, filepath.Join(root, "pkg"), Options{}), "tracked.gen.go")
	wantPaths(t, mustScan(t, filepath.Join(root, "scratch"), Options{}), "deep/a.gen.go")
	wantPaths(t, mustScan(t, filepath.Join(root, "scratch/deep"), Options{}), "a.gen.go")
	wantPaths(t, mustScan(t, linked, Options{}), "pkg/tracked.gen.go")

	write(t, root, ".git/index", "damaged")
	wantPaths(t, mustScan(t, root, Options{}), "nested/a.gen.go")
}

func TestARepositorysConfigIsNeverRun(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "ran")
	root := newProject(t, "a.go", "", "monitor", "#!/bin/sh\ntouch '"+marker+"'\n")
	runGit(t, root, "init", "-q")
	runGit(t, root, "add", ".")
	runGit(t, root, "config", "core.fsmonitor", filepath.Join(root, "monitor"))
	wantPaths(t, mustScan(t, root, Options{}), "a.go")
	if _, err := os.Stat(marker); err == nil {
		t.Fatal("the scan ran core.fsmonitor")
	}
	runGit(t, root, "ls-files", "--others")
	if _, err := os.Stat(marker); err != nil {
		t.Error("plain git does not run it either, so this test proves nothing")
	}
}

func TestGitIsNeededOnlyForIgnoreRules(t *testing.T) {
	root := newProject(t, "a.go", "")
	t.Setenv("PATH", "")
	wantPaths(t, mustScan(t, root, Options{}), "a.go")
	write(t, root, "sub/.gitignore", "a.go")
	if _, err := Project(t.Context(), root, Options{}); err == nil || !strings.Contains(err.Error(), "need git") {
		t.Errorf("got %v", err)
	}
}

// settled scans until every file is old enough to be cached, and returns the stamps.
func settled(t *testing.T, root string) map[string]string {
	t.Helper()
	for {
		known := map[string]string{}
		files := mustScan(t, root, Options{}).Files
		for _, file := range files {
			known[file.Path] = file.Stamp
		}
		if !slices.ContainsFunc(files, func(file File) bool { return file.Stamp == tooRecent }) {
			return known
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestARescanReadsOnlyWhatChanged(t *testing.T) {
	root := newProject(t, "a.go", "func One() {}", "b.go", "func Two() {}")
	known := settled(t, root)
	before, err := os.Stat(filepath.Join(root, "b.go"))
	check(t, err)
	write(t, root, "b.go", "func Six() {}") // the same size and, as some tools leave it, the same time
	check(t, os.Chtimes(filepath.Join(root, "b.go"), before.ModTime(), before.ModTime()))
	result := mustScan(t, root, Options{Known: func(path string) string { return known[path] }})
	if a, b := result.Files[0], result.Files[1]; result.Read != 1 || !a.Unchanged || b.Unchanged || b.Items[0].Name != "Six" {
		t.Errorf("got %+v", result)
	}
}

func TestAFileWrittenThisInstantIsNotTrusted(t *testing.T) {
	now := time.Unix(1e9, 5e8)
	stat := unix.Stat_t{Ctim: unix.NsecToTimespec(now.UnixNano())}
	if stamp(&stat, now) != tooRecent || stamp(&stat, now.Add(time.Second)) == tooRecent {
		t.Error("a stamp must settle once the clock has moved on, and not before")
	}
}

func TestCaps(t *testing.T) {
	root := newProject(t, "a/deep.go", "", "main.go", "", "readme.md", "")
	result := mustScan(t, root, Options{MaxFiles: 2})
	wantPaths(t, result, "main.go", "readme.md")
	for want, got := range map[string][]string{
		CapFiles: result.CapsHit,
		CapTime:  mustScan(t, root, Options{MaxTime: time.Nanosecond}).CapsHit,
		"":       mustScan(t, root, Options{MaxFiles: 3}).CapsHit,
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("hit %v, want %q", got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	root := newProject(t, "a.go", "")
	if _, err := Project(t.Context(), filepath.Join(root, "gone"), Options{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing root gives %v", err)
	}
	for _, pattern := range []string{"[", "!", "", "/"} {
		if _, err := Project(t.Context(), root, Options{Exclude: []string{pattern}}); err == nil {
			t.Errorf("the pattern %q was accepted", pattern)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Project(ctx, root, Options{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled scan gives %v", err)
	}
}

func TestALaterPatternTakesBackAnExclusion(t *testing.T) {
	root := newProject(t, "a.gen.go", "", "keep.gen.go", "", "b.go", "")
	wantPaths(t, mustScan(t, root, Options{Exclude: []string{"*.gen.go", "!keep.*"}}), "b.go", "keep.gen.go")
}

func TestAPatternTakesBackAFolderThatIsSkippedByDefault(t *testing.T) {
	root := newProject(t, ".gitignore", "*.log\n", "cmd/build/a.go", "", "build/b.go", "", "old/c.go", "")
	wantPaths(t, mustScan(t, root, Options{Exclude: []string{"!cmd/build/", "old/ \r"}}), "cmd/build/a.go")
}
