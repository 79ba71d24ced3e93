package evidence_test

import (
	"os"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

func TestIgnoredFilesAreNamedAndRestored(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf '*.db\n*.local\n*.log\n/data/\nnode_modules\n__pycache__\n.idea\n' >.gitignore; echo tracked >b.txt`)
	f.user(`echo rows >dev.db; echo only >b.local; mkdir -p data/deep; echo rows >data/deep/x; touch huge.db`)
	f.check(os.Truncate(f.dir+"/huge.db", 300<<20))
	f.user(`mkdir node_modules; touch node_modules/x`)
	f.begin(evidence.Options{})
	f.worker(`mv b.local b.txt; echo 0 >dev.db; rm -r data node_modules huge.db; echo 1 >new.local; mkdir __pycache__`)
	f.as(evidence.Verify, `echo 1 >test.log; mkdir .idea; touch .idea/workspace.xml`)
	f.equal(f.report().Ignored, []evidence.IgnoredChange{
		{Path: "dev.db", Status: evidence.Modified}, {Path: "b.local", Status: evidence.Deleted}, {Path: "data/deep/x", Status: evidence.Deleted},
		{Path: "huge.db", Status: evidence.Deleted, NotSaved: true}, {Path: "node_modules/", Status: evidence.Deleted, NotSaved: true},
		{Path: "new.local", Status: evidence.Added},
	})
	f.equal([][]string{f.report().Paths(), f.report().VerifyWrote}, [][]string{{"b.txt"}, {}})
	f.contains(strings.Join(f.undo().Notes, " "), "too large to save: huge.db, node_modules.")
	f.equal(f.user(`cat b.local b.txt dev.db data/deep/x; ls`), "only\ntracked\nrows\nrows\n__pycache__\nb.local\nb.txt\ndata\ndev.db\n")
}

func TestAnIgnoredFileThatChangedAgainStopsNoUndo(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo '*.db' >.gitignore; echo 1 >a; echo first >dev.db`)
	f.begin(evidence.Options{})
	f.worker(`echo 2 >a; echo task >dev.db`)
	f.user(`echo later >dev.db`)
	outcome := f.undo()
	f.equal(f.user(`cat a dev.db`)+f.sh(outcome.Kept, `cat before-the-task/dev.db`), "1\nlater\nfirst\n")
}

func TestBuildFoldersAndOtherProjectsAreNotSearched(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf '/target\n/env\n/.worktrees\n/build\n' >.gitignore; mkdir -p target/deep env/lib build/deep; touch env/pyvenv.cfg build/tracked; git add -f build/tracked`)
	f.user(`git worktree add -q .worktrees/other; for d in target/deep env/lib build/deep .worktrees/other; do echo 1 >$d/Cargo.lock; done`)
	f.begin(evidence.Options{Protect: list("*.lock")})
	f.equal(f.task.UnmatchedProtect(), list("*.lock"))
	f.worker(`for d in target/deep env/lib build/deep .worktrees/other; do echo 2 >$d/Cargo.lock; done`)
	f.equal(f.report(), evidence.Report{IsRepo: true})
}

func TestAToolsFolderThatIgnoresItselfIsABuildFolder(t *testing.T) {
	t.Parallel()
	const tool = `tool() { mkdir -p $1/v; printf '# Made by a tool.\r\n*\r\n' >$1/.gitignore; touch $1/$2; echo 1 >$1/v/state; }; `
	f := repo(t, `echo 1 >a`)
	f.user(tool + `tool .pytest_cache CACHEDIR.TAG; tool env pyvenv.cfg; tool builddir build.ninja; tool data dev.db`)
	f.begin(evidence.Options{})
	f.worker(tool + `for d in .pytest_cache env builddir data; do echo 2 >$d/v/state; done; tool .mypy_cache CACHEDIR.TAG; tool new pyvenv.cfg`)
	f.equal(f.report().Ignored, []evidence.IgnoredChange{{Path: "data/v/state", Status: evidence.Modified}})
	f.worker(`rm builddir/.gitignore; touch env/patch.py; git add -f env/patch.py`)
	f.equal(f.report().Paths(), list("env/patch.py", "new/.gitignore", "new/pyvenv.cfg", "new/v/state"))
	f.undo()
	f.equal(f.user(`cat env/v/state builddir/v/state data/v/state; ls env`), "2\n2\n1\npyvenv.cfg\nv\n")
	f.isolate(evidence.Options{})
	f.equal(f.task.Copy().Borrowed, list("env"))
}

func TestLargeFilesCountTowardTheLimit(t *testing.T) {
	t.Parallel()
	f := folder(t, `touch video`)
	f.check(os.Truncate(f.dir+"/video", 9<<30))
	_, err := f.store.Begin(t.Context(), "x", evidence.Options{Cwd: f.dir})
	f.contains(err.Error(), "8 GiB")
}

func TestWhatIsReplacedIsKept(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.begin(evidence.Options{})
	f.worker(`echo task >a`)
	f.as(evidence.Verify, `echo "saved by the user" >notes.md`)
	outcome := f.undo()
	f.contains(outcome.Notes[0], "in no diff", "notes.md")
	f.equal(f.sh(outcome.Kept, `cat a notes.md`), "task\nsaved by the user\n")

	f.user(`echo uncommitted >b`)
	f.isolate(evidence.Options{})
	f.worker(`rm b; echo task >a`)
	f.equal(f.sh(f.apply().Kept, `cat a b`), "1\nuncommitted\n")
	f.worker(`echo never applied >c`)
	f.equal(f.sh(f.undo().Kept, `cat a discarded/c`), "task\nnever applied\n")
}

func TestANewIgnoredFileIsApplied(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf 'data/\nbuild/\n*.log\n' >.gitignore; mkdir d; touch d/main.py`)
	f.isolate(evidence.Options{})
	f.worker(`mkdir d/data d/build; echo steps >d/build/steps.py; echo code >d/data/loader.py; echo task >x.log`)
	f.as(evidence.Verify, `touch verify.log`)
	f.equal(f.report().Ignored, []evidence.IgnoredChange{
		{Path: "d/build/", Status: evidence.Added}, {Path: "d/data/loader.py", Status: evidence.Added}, {Path: "x.log", Status: evidence.Added},
	})
	f.user(`echo mine >x.log`)
	outcome := f.apply()
	f.equal([]any{outcome.Files, f.sh(outcome.Kept, `cat not-applied/d/build/steps.py`)}, []any{list("d/data/loader.py"), "steps\n"})
	f.undo()
	f.equal(f.user(`ls . d; cat x.log`), ".:\nd\nx.log\n\nd:\nmain.py\nmine\n")
}

func TestIgnoredSettingsAndModelsAreNoByproducts(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf '.vscode\n*.obj\n' >.gitignore; mkdir .vscode; echo mine >.vscode/launch.json; echo mine >teapot.obj`)
	before := f.files()
	f.begin(evidence.Options{})
	f.worker(`echo task >.vscode/launch.json; rm teapot.obj`)
	f.equal(len(f.report().Ignored), 2)
	f.undo()
	f.equal(f.files(), before)
}

func TestWritesIntoBorrowedFoldersAreNamed(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf 'node_modules\n.venv\ntarget\n' >.gitignore`)
	f.user(`for d in node_modules .venv target; do mkdir -p $d/lib; echo 1 >$d/lib/x; done`)
	f.isolate(evidence.Options{})
	overlay := f.task.Copy().Layer(f.dir+"/.venv") + "/changes"
	f.check(os.MkdirAll(overlay+"/lib", 0o700))
	f.worker(`cp -pR "$BASE"/my*/node_modules "$BASE"/my*/target .; mkdir node_modules/.cache; echo 1 >node_modules/.cache/x`)
	f.equal(f.report().Ignored, []evidence.IgnoredChange{})

	f.as(evidence.Verify, `echo 2 >target/lib/x; touch -t 200101010000 target/lib/x`)
	f.sh(overlay, `echo patched >lib/x`)
	f.worker(`echo 1 >node_modules/lib/installed; touch a`)
	f.equal(f.report().Ignored, []evidence.IgnoredChange{{Path: ".venv/", Status: evidence.Modified}, {Path: "node_modules/", Status: evidence.Modified}})
	f.equal(f.apply().Notes, list("Not applied, since they are ignored: .venv, node_modules."))
}
