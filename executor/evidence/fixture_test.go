package evidence_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"agent-intercom/executor/evidence"
)

// TestMain keeps the tests away from the git configuration of whoever runs them.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"HOME": "/nonexistent", "XDG_CONFIG_HOME": "", "GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// fixture is a project, a store, and the latest task begun in them.
type fixture struct {
	*testing.T
	base, dir string
	store     evidence.Store
	task      *evidence.Task
	id        string
}

// folder makes a project without git, filled by a shell script.
func folder(t *testing.T, script string) *fixture {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{T: t, base: base, dir: filepath.Join(base, "my [project]"), store: evidence.Store{Dir: filepath.Join(base, "the [store]")}}
	f.check(os.Mkdir(f.dir, 0o755))
	f.user(script)
	return f
}

// repo is folder with everything committed.
func repo(t *testing.T, script string) *fixture {
	t.Helper()
	return folder(t, "git init -qb main; git config user.name U; git config user.email u@example.com\n"+script+"\ngit add -A; git commit -qm start --allow-empty")
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", "umask 022\n"+script)
	// Git's maintenance would go on in the background, and change the repository under a test.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "BASE="+f.base, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false")
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// user runs a script in the checkout.
func (f *fixture) user(script string) string {
	f.Helper()
	return f.sh(f.dir, script)
}

// begin starts a task, and keeps a handle that was opened afresh, as another process would.
func (f *fixture) begin(options evidence.Options) {
	f.Helper()
	if !filepath.IsAbs(options.Cwd) {
		options.Cwd = filepath.Join(f.dir, options.Cwd)
	}
	f.id += "x"
	_, err := f.store.Begin(f.Context(), f.id, options)
	f.check(err)
	f.task, err = f.store.Open(f.id)
	f.check(err)
}

func (f *fixture) isolate(options evidence.Options) {
	f.Helper()
	options.Worktree = filepath.Join(f.base, "worktrees", f.id+"x")
	f.begin(options)
}

// as runs a script where the task runs, and records it.
func (f *fixture) as(by evidence.Author, script string) evidence.Step {
	f.Helper()
	f.sh(f.task.Cwd(), script)
	step, err := f.task.Record(f.Context(), by)
	f.check(err)
	return step
}

func (f *fixture) worker(script string) evidence.Step {
	f.Helper()
	return f.as(evidence.Worker, script)
}

func (f *fixture) report() evidence.Report {
	f.Helper()
	report, err := f.task.Report(f.Context())
	f.check(err)
	return report
}

func (f *fixture) diff() string {
	f.Helper()
	page, err := f.task.Diff(f.Context(), evidence.Cursor{}, 1<<24)
	f.check(err)
	return page.Text
}

func (f *fixture) undo() evidence.Outcome {
	f.Helper()
	outcome, err := f.task.Undo(f.Context(), nil)
	f.check(err)
	return outcome
}

func (f *fixture) apply() evidence.Outcome {
	f.Helper()
	outcome, err := f.task.Apply(f.Context(), evidence.ApplyOptions{})
	f.check(err)
	return outcome
}

// conflicts takes the results of a refused Apply or Undo.
func (f *fixture) conflicts(_ evidence.Outcome, err error) []string {
	f.Helper()
	conflict, ok := errors.AsType[*evidence.ConflictError](err)
	if !ok {
		f.Fatalf("got %v, want a conflict", err)
	}
	return conflict.Paths
}

func (f *fixture) equal(got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Fatalf("(-want +got)\n%s", diff)
	}
}

func (f *fixture) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func (f *fixture) lacks(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			f.Fatalf("%q should not be in:\n%s", part, text)
		}
	}
}

// contents describes every path below dir, but for those called skip, by mode and bytes.
func (f *fixture) contents(dir, skip string) map[string]string {
	f.Helper()
	found := map[string]string{}
	f.check(filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		} else if d.Name() == skip && d.IsDir() {
			return fs.SkipDir
		}
		info, err := d.Info()
		f.check(err)
		data, err := os.Readlink(name)
		if err != nil && info.Mode().IsRegular() {
			bytes, err := os.ReadFile(name)
			f.check(err)
			data = string(bytes)
		}
		found[name[len(dir)+1:]] = fmt.Sprint(info.Mode(), " ", data)
		return nil
	}))
	return found
}

func (f *fixture) files() map[string]string {
	f.Helper()
	return f.contents(f.dir, ".git")
}

func list(names ...string) []string { return names }
