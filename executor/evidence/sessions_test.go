package evidence_test

import (
	"path/filepath"
	"testing"

	"agent-intercom/executor/evidence"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
)

// beginBesideASession returns a function that edits a file by a script, as a session's edit tool would between its hooks.
func (f *fixture) beginBesideASession(options evidence.Options) (session func(name, script string)) {
	f.Helper()
	root := presence.Root(filepath.Join(f.base, "state"))
	options.SessionEdits = filepath.Join(f.base, "edits"+f.id)
	recording, err := tree.Open(root).Record(f.dir, options.SessionEdits)
	f.check(err)
	f.Cleanup(func() { f.check(recording.Close()) })
	f.user(`mkdir -p "$BASE/state/peers/ann"`)
	ann := tree.Open(root).Session(root.Box("ann"))
	f.check(ann.Join(tree.Identity{ID: "ann", Name: "ann"}))
	f.begin(options)
	return func(name, script string) {
		f.Helper()
		call := tree.Call{Tool: "Edit", Writes: list(filepath.Join(f.dir, name))}
		f.check(ann.Before(call))
		f.user(script)
		f.check(ann.After(call))
	}
}

func TestWhatASessionWroteIsNotTheTasks(t *testing.T) {
	t.Parallel()
	f := repo(t, `for f in first last between wiped; do seq 20 >$f; done; echo 1 >a_test.go`)
	session := f.beginBesideASession(evidence.Options{Protect: list("a_test.go")})
	session("d/new", `mkdir d; echo ann >d/new`)
	session("a_test.go", `echo ann >a_test.go`)
	session(".claude/settings.json", `mkdir .claude; echo ann >.claude/settings.json`)
	session("first", `sed -i 1s/1/ann/ first`)
	session("wiped", `echo ann >>wiped`)
	f.user(`echo task >>first; echo task >>last; git checkout -q wiped`)
	session("last", `sed -i 1s/1/ann/ last`)
	f.equal(f.worker(`echo task >>between`), evidence.Step{Changed: list("between", "first", "last", "wiped")})
	session("between", `sed -i 1s/1/ann/ between`)
	f.equal(f.as(evidence.Verify, ``), evidence.Step{})
	f.equal([][]string{f.report().Paths(), f.report().AlsoEdited}, [][]string{{"between", "first", "last", "wiped"}, {"between", "first", "last", "wiped"}})
	f.lacks(f.diff(), "+ann")
	f.undo()
	f.equal(f.user(`cat d/new a_test.go .claude/settings.json; for f in first last between; do sed -n '1p;$p' $f; done; tail -1 wiped`), "ann\nann\nann\nann\n20\nann\n20\nann\n20\nann\n")
}

func TestUndoRefusesWhereASessionWroteTheSameLines(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	session := f.beginBesideASession(evidence.Options{})
	f.user(`echo task >a`)
	session("a", `echo "task and ann" >a`)
	f.worker(``)
	f.equal([]any{f.report().Changes[0].Mixed, f.conflicts(f.task.Undo(t.Context(), nil))}, []any{true, list("a")})
}

func TestASessionsCommitIsNotUndone(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a; echo 1 >b`)
	session := f.beginBesideASession(evidence.Options{})
	session("b", `echo ann >b`)
	f.user(`git commit -qm "by ann" b`)
	f.worker(`echo task >a`)
	session("c", `echo ann >c; git add c`)
	f.as(evidence.Verify, ``)
	report := f.report()
	f.equal([]any{report.Commits, report.Refs, report.IndexChanged}, []any{[]evidence.Commit{}, []evidence.RefChange{}, false})
	f.undo()
	f.equal(f.user(`git log -1 --format=%s; git status -s`), "by ann\nA  c\n")
}

func TestASessionsEditDisturbsNoReview(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	session := f.beginBesideASession(evidence.Options{OnlyReads: true})
	session("a", `echo ann >a`)
	f.equal(f.as(evidence.Outside, `touch unexplained`).Changed, list("unexplained"))
}
