package evidence_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

const seeds = 15

// mutator makes random changes among so few names that they often collide.
type mutator struct {
	*rand.Rand
	textOnly bool
}

func eachSeed(t *testing.T, test func(*fixture, mutator)) {
	t.Helper()
	for seed := range uint64(seeds) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			test(folder(t, ""), mutator{Rand: rand.New(rand.NewPCG(seed, 0))})
		})
	}
}

func pick[T any](m mutator, from ...T) T { return from[m.IntN(len(from))] }

// path makes room for a random path, and never leads through a symlink.
func (m mutator) path(root string) string {
	name := func() string { return pick(m, "a", "a.b", "c d", "é") }
	for range m.IntN(3) {
		root = filepath.Join(root, name())
		if info, err := os.Lstat(root); err != nil || !info.IsDir() {
			_ = os.Remove(root)
			_ = os.Mkdir(root, 0o755)
		}
	}
	return filepath.Join(root, name())
}

// change ignores errors: a change that does not fit the tree is as good as none.
func (m mutator) change(root string, times int) {
	for range times {
		name := m.path(root)
		info, err := os.Lstat(name)
		regular := err == nil && info.Mode().IsRegular()
		switch kind := m.IntN(10); {
		case kind == 0:
			_ = os.RemoveAll(name)
		case kind == 1:
			_ = os.Rename(name, m.path(root))
		case kind == 2 && !m.textOnly:
			_ = os.RemoveAll(name)
			_ = os.Symlink(pick(m, "a", "..", "missing"), name)
		case kind == 3 && !m.textOnly && err == nil && info.Mode()&fs.ModeSymlink == 0:
			_ = os.Chmod(name, pick[fs.FileMode](m, 0o700, 0o750, 0o777))
		case kind == 4 && !m.textOnly:
			_ = os.Remove(name)
			_ = os.WriteFile(name, []byte(pick(m, "", "\x00\xff", "\ufeffa\r\nb")), 0o600)
		case regular:
			text, _ := os.ReadFile(name)
			lines := strings.Split(string(text), "\n")
			lines[m.IntN(len(lines))] = strconv.Itoa(m.Int())
			_ = os.WriteFile(name, []byte(strings.Join(lines, "\n")), 0)
		default:
			var text []byte
			for range 20 {
				text = fmt.Appendln(text, m.Int())
			}
			_ = os.RemoveAll(name)
			_ = os.WriteFile(name, text, 0o644)
		}
	}
}

// changedFiles is the oracle for a report.
func changedFiles(before, after map[string]string) []string {
	isFile := func(description string) bool { return description != "" && description[0] != 'd' }
	names := maps.Clone(before)
	maps.Copy(names, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool {
		return before[name] == after[name] || !isFile(before[name]) && !isFile(after[name])
	})
}

func TestReportIsExactAndUndoRestoresAll(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(f *fixture, m mutator) {
		m.change(f.dir, 30)
		before := f.files()
		f.begin(evidence.Options{})
		for range 2 {
			m.change(f.dir, 8)
			f.worker("")
		}
		f.equal(slices.Sorted(slices.Values(f.report().Paths())), changedFiles(before, f.files()))
		for _, by := range []evidence.Author{evidence.Verify, evidence.Worker} {
			m.change(f.dir, 4)
			f.as(by, "")
		}
		f.undo()
		f.equal(f.files(), before)
	})
}

func TestUndoLosesNoLaterEdit(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(f *fixture, m mutator) {
		m.change(f.dir, 30)
		f.begin(evidence.Options{})
		m.change(f.dir, 4)
		f.worker("")
		done := f.files()
		m.change(f.dir, 3)
		edited := f.files()
		outcome, err := f.task.Undo(f.Context(), nil)
		if err != nil {
			f.conflicts(outcome, err)
			f.equal(f.files(), edited)
		}
		for _, name := range changedFiles(done, edited) {
			if edited[name] != "" && edited[name][0] != 'd' {
				f.equal(f.files()[name], edited[name])
			}
		}
	})
}

func TestApplyCopiesTheWorktree(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(f *fixture, m mutator) {
		m.change(f.dir, 30)
		before := f.files()
		f.isolate(evidence.Options{})
		f.equal(f.contents(f.task.Cwd(), ""), before)
		for range 2 {
			m.change(f.task.Cwd(), 8)
			f.worker("")
			f.apply()
			f.equal(f.files(), f.contents(f.task.Cwd(), ""))
		}
		f.undo()
		f.equal(f.files(), before)
	})
}

func TestApplyLosesNeitherSide(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(f *fixture, m mutator) {
		m.textOnly = true
		m.change(f.dir, 30)
		start := fmt.Sprint(f.files())
		f.isolate(evidence.Options{})
		m.change(f.task.Cwd(), 4)
		f.worker("")
		m.change(f.dir, 3)
		users := f.files()
		outcome, err := f.task.Apply(f.Context(), evidence.ApplyOptions{})
		if err != nil {
			f.conflicts(outcome, err)
			f.equal(f.files(), users)
			return
		}
		result := fmt.Sprint(f.files())
		for _, side := range []map[string]string{users, f.contents(f.task.Cwd(), "")} {
			for _, description := range side {
				for _, line := range strings.Fields(description)[1:] {
					if !strings.Contains(start, line) {
						f.contains(result, line)
					}
				}
			}
		}
		f.undo()
		f.equal(f.files(), users)
	})
}

func TestGitCanApplyTheDiff(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(f *fixture, m mutator) {
		m.textOnly = true
		m.change(f.dir, 30)
		f.isolate(evidence.Options{})
		m.change(f.task.Cwd(), 8)
		f.worker("")
		f.check(os.WriteFile(f.base+"/patch", []byte(f.diff()), 0o600))
		f.user(`find . -mindepth 1 -type d -empty -delete; git apply --allow-empty ../patch`)
		f.equal(changedFiles(f.files(), f.contents(f.task.Cwd(), "")), list())
	})
}
