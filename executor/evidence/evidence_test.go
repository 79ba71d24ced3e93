package evidence_test

import (
	"testing"

	"agent-intercom/executor/evidence"
)

func TestOnlyTheTasksChangesInADirtyTree(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 3 >a; seq 20 >old; echo bye >gone; echo same >same`)
	f.user(`echo mine >>a; echo mine >untracked`)
	before := f.files()
	f.begin(evidence.Options{})
	f.equal(f.worker(`true`).Changed, list())
	f.worker(`echo task >>a; mv old new; echo 21 >>new; rm gone; mkdir -p d/e; printf fresh >d/e/f; chmod +x same; printf '\0\1' >bin`)
	f.equal(f.report().Status(), " M a\n?? bin\n?? d/e/f\n D gone\nR  old -> new\n M same\n")
	f.equal(f.diff(), `diff --git a/a b/a
--- a/a
+++ b/a
@@ -2,3 +2,4 @@
 2
 3
 mine
+task
diff --git a/bin b/bin
new file mode 100644
Contents not shown: binary file, 0 -> 2 bytes
diff --git a/d/e/f b/d/e/f
new file mode 100644
--- /dev/null
+++ b/d/e/f
@@ -0,0 +1 @@
+fresh
\ No newline at end of file
diff --git a/gone b/gone
deleted file mode 100644
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-bye
diff --git a/old b/new
rename from old
rename to new
--- a/old
+++ b/new
@@ -18,3 +18,4 @@
 18
 19
 20
+21
diff --git a/same b/same
old mode 100644
new mode 100755
`)
	f.equal(f.report().Changes[4], evidence.Change{Path: "new", OldPath: "old", Status: evidence.Renamed, Added: 1, OldSize: 51, Size: 54})
	f.equal(f.undo().Notes, list())
	f.equal(f.files(), before)
}

func TestIsolateCommitApplyUndo(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >a; mkdir sub; echo s >sub/s`)
	f.user(`echo mine >>a; echo mine >untracked; echo staged >staged; git add staged`)
	status := f.user(`git status -s`)
	before := f.contents(f.dir, "")
	f.isolate(evidence.Options{Cwd: "sub"})
	f.equal(f.sh(f.task.Cwd(), `cd ..; git status -s; git log --format=%s; git branch`), status+"start\n* main\n")
	f.worker(`echo task >>../a; echo n >n; git add -A; git commit -qm work`)
	f.equal(f.contents(f.dir, ""), before)
	f.equal(f.report().Commits[0].Subject, "work")

	f.user(`{ echo top; cat a; } >b; mv b a`)
	edited := f.files()
	outcome := f.apply()
	f.equal([][]string{outcome.Files, outcome.Merged}, [][]string{{"a", "sub/n"}, {"a"}})
	f.equal(f.user(`head -1 a; tail -2 a; cat sub/n`), "top\nmine\ntask\nn\n")
	f.equal(f.apply().Files, list())
	f.undo()
	f.equal(f.files(), edited)
	f.equal(f.user(`ls "$BASE/worktrees"`), "")
}
