package evidence_test

import (
	"os"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

func TestUndoBringsBackWhatGitCleaned(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a; printf '*.log\nbuild\n' >.gitignore`)
	f.user(`echo mine >>a; mkdir -m 700 private empty; echo mine >private/notes; chmod 600 private/notes; ln -s nowhere link`)
	f.user(`echo 1 >x.log; git status`)
	before := f.contents(f.dir, "")
	f.user(`mkdir build; echo 1 >build/x`)
	f.begin(evidence.Options{})
	f.worker(`git reset -q --hard; git clean -qfdx; rm -rf .git`)
	f.equal(f.report().Status(), " M a\n D link\n D private/notes\n")
	f.equal(f.report().Ignored, []evidence.IgnoredChange{{Path: "build/", Status: evidence.Deleted, NotSaved: true}, {Path: "x.log", Status: evidence.Deleted}})
	f.contains(strings.Join(f.undo().Notes, "\n"), "too large to save: build.", ".git was restored")
	f.equal(f.contents(f.dir, ""), before)
	f.contains(f.undo().Notes[0], "already undone")
}

func TestUndoAfterTheWholeFolderWent(t *testing.T) {
	t.Parallel()
	f := folder(t, `mkdir d; echo 1 >d/a`)
	before := f.files()
	f.begin(evidence.Options{})
	f.worker(`rm -rf "$PWD"`)
	f.undo()
	f.equal(f.files(), before)
}

func TestUndoRefusesToOverwrite(t *testing.T) {
	t.Parallel()
	f := repo(t, `for f in edited deleted other; do seq 20 >$f; done`)
	f.begin(evidence.Options{})
	f.worker(`echo task >>edited; echo task >>other; rm deleted; mkdir d; echo task >d/new`)
	f.as(evidence.Verify, `echo 1 >coverage`)
	f.user(`echo mine >>edited; echo mine >deleted; echo mine >d/mine; echo 2 >coverage`)
	before := f.files()
	f.equal(f.conflicts(f.task.Undo(t.Context(), nil)), list("deleted", "edited"))
	f.equal(f.files(), before)

	f.user(`mv edited deleted "$BASE"`)
	f.contains(strings.Join(f.undo().Notes, "\n"), "since the task: edited.", "changed again: coverage.")
	f.equal(f.user(`git status -s -uall`), "?? coverage\n?? d/mine\n")
}

func TestUndoKeepsTheOnlyCopyOfAnIgnoredFile(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo /data >.gitignore; mkdir -p data/raw; touch data/CACHEDIR.TAG; echo 1 >data/raw/moved; echo 2 >data/raw/forced; echo 3 >data/raw/copied`)
	f.begin(evidence.Options{})
	f.worker(`mv data/raw/moved .; git add -f data/raw/forced; cp data/raw/copied .`)
	f.user(`cp -p moved "$BASE"; mv "$BASE/moved" .`) // as when a backup is restored
	outcome := f.undo()
	f.equal(outcome.Files, list("copied"))
	f.contains(outcome.Notes[0], "no other copy was saved: data/raw/forced, moved.")
}

func TestUndoRemovesAHardLink(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo '*.db' >.gitignore; echo 1 >a; echo rows >dev.db`)
	before := f.files()
	f.begin(evidence.Options{})
	f.worker(`ln a b; ln dev.db rows`)
	f.equal([]any{f.undo().Files, f.files()}, []any{list("b", "rows"), before})
}

func TestFilesTooLargeToSave(t *testing.T) {
	t.Parallel()
	f := folder(t, `echo 1 >a; touch huge; head -c 5000000 /dev/zero | tr '\0' x >large`)
	f.check(os.Truncate(f.dir+"/huge", 1<<30))
	f.begin(evidence.Options{})
	f.worker(`echo >>huge; echo >>large`)
	f.contains(f.diff(), "large file, 1073741824 -> 1073741825 bytes", "large file, 5000000 -> 5000001 bytes")
	outcome := f.undo()
	f.equal(outcome.Files, list("large"))
	f.contains(outcome.Notes[0], "too large to save: huge.")
}

func TestReadOnlyFolders(t *testing.T) {
	t.Parallel()
	f := repo(t, `mkdir d; echo 1 >d/a`)
	before := f.files()
	f.begin(evidence.Options{})
	step := f.worker(`echo 2 >d/a; mkdir e; touch e/b .git/hooks/pre-push; chmod 0 d/a; chmod 500 d e; chmod 100 .git/hooks`)
	f.equal(step.Changed, list("d/a", "e/b"))
	f.user(`test ! -e .git/hooks/pre-push`)
	f.undo()
	f.equal(f.files(), before)
}

func TestFailedUndoChangesNothing(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo a >a; echo z >z`)
	f.begin(evidence.Options{})
	f.user(`echo "only in one pack" >z`)
	f.as(evidence.Outside, ``)
	f.worker(`echo task >a; echo task >z; echo task >new`)
	f.user(`grep -lZ "only in one pack" "$BASE"/*store*/*/*/objects/pack/*.pack | xargs -0 rm`)
	before := f.files()
	_, err := f.task.Undo(t.Context(), nil)
	f.contains(err.Error(), "nothing was changed", "missing")
	f.equal(f.files(), before)
}

// These commands change nothing for root, so this test means most for other users.
func TestUndoAfterFoldersWereClosed(t *testing.T) {
	t.Parallel()
	f := repo(t, `mkdir -p d/e; echo 1 >d/e/a; echo 1 >b`)
	before := f.files()
	for _, command := range list(`echo 2 >d/e/a; chmod -R 644 *`, `find . -depth -mindepth 1 -exec chmod 644 {} +`, `chmod 0 .git/refs d`, `chmod 644 .`, `chmod -R a-w d .git/objects; rm -f b .git/HEAD`) {
		f.begin(evidence.Options{})
		f.carelessly(command)
		f.lacks(f.report().Status(), " D d/")
		f.undo()
		f.equal([]any{f.files(), f.user(`git status -s; git fsck --no-progress; chmod -R u+w .git`)}, []any{before, ""})
	}
}
