package evidence_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func TestAnyFileName(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo '*.log' >.gitignore`)
	names := list(" lead", `"quoted"`, "*", "-rf", ".GIT", ":(top)x", "a -> b", `back\slash`, "git~1", "new\nline", "tab\t", "日本語 é")
	f.begin(evidence.Options{})
	for _, name := range names {
		f.check(os.WriteFile(filepath.Join(f.dir, name), []byte("diff --git a/000000001 b/x\n"), 0o644))
	}
	f.worker(`true`)
	f.equal(f.report().Paths(), names)
	f.contains(f.diff(), `diff --git "a/new\nline" "b/new\nline"`, "+++ b/日本語 é\n")
	f.equal(strings.Count(f.diff(), "\ndiff --git"), len(names)-1)
	f.equal(f.undo().Files, names)
}

func TestCommits(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.user(`git checkout -qb old; git commit -qm earlier --allow-empty; git checkout -q main; git worktree add -q "$BASE/other"`)
	head := f.user(`git rev-parse --short=12 HEAD`)
	f.begin(evidence.Options{})
	f.user(`git -C "$BASE/other" commit -qm "the user's" --allow-empty`)
	f.worker(`echo 2 >>a; git commit -qam one; git checkout -qb side; git commit -qm two --allow-empty; git checkout -q main; git merge -q old -m three`)
	var subjects []string
	for _, c := range f.report().Commits {
		subjects = append(subjects, c.Subject)
	}
	f.equal(subjects[0], "one")
	f.equal(slices.Sorted(slices.Values(subjects)), list("one", "three", "two"))
	f.equal(f.report().Paths(), list("a"))
	f.equal(f.undo().Refs, list("refs/heads/main", "refs/heads/side"))
	f.equal(f.user(`cat a; git rev-parse --short=12 HEAD; git status -s; git -C "$BASE/other" log -1 --format=%s`), "1\n"+head+"the user's\n")
}

func TestNothingHides(t *testing.T) {
	t.Parallel()
	const project = `printf 'build/\n*.log\nout/*\n!out/keep\n' >.gitignore; mkdir build out; echo 1 >a
		echo 1 >build/tracked; echo 1 >build/junk; echo 1 >t.log; git add -f build/tracked t.log
		git init -q nested; cd nested; echo '*.tmp' >.gitignore; echo 1 >n; echo 1 >n.tmp; git add -Af
		git -c user.name=U -c user.email=u@example.com commit -qm n; cd ..`
	for name, test := range map[string]struct {
		script string
		want   []string
	}{
		"ignored at the start":   {`echo 1 >x.log; echo 1 >build/new; echo 2 >build/junk; echo 1 >out/x; echo 1 >nested/x.tmp; mkdir -p d/build; echo 1 >d/build/x`, nil},
		"re-included":            {`echo 1 >out/keep`, list("out/keep")},
		"file named as a folder": {`mkdir d; echo 1 >d/build`, list("d/build")},
		"new rule":               {`echo x >>.gitignore; echo 1 >x`, list(".gitignore", "x")},
		"self-ignoring folder":   {`mkdir d; echo '*' >d/.gitignore; echo 1 >d/x`, list("d/.gitignore", "d/x")},
		"info/exclude":           {`echo x >>.git/info/exclude; echo 1 >x`, list("x")},
		"tracked but ignored":    {`echo 2 >build/tracked; echo 2 >t.log; echo 2 >nested/n.tmp`, list("build/tracked", "nested/n.tmp", "t.log")},
		"untracked first":        {`git rm -q --cached t.log; echo 2 >t.log`, list("t.log")},
		"added by force":         {`echo 1 >x.log; git add -f x.log`, list("x.log")},
		"nested repository":      {`echo 2 >nested/n; echo 1 >nested/x.log`, list("nested/n", "nested/x.log")},
		"new repository":         {`git init -q new; echo 1 >new/x`, list("new/x")},
		"assume-unchanged":       {`git update-index --assume-unchanged a; echo 2 >a`, list("a")},
		"same size and time":     {`cp -p a "$BASE/a"; echo 2 >a; touch -r "$BASE/a" a`, list("a")},
		"attributes":             {`echo '* text eol=lf -diff' >.gitattributes; printf '1\r\n' >a`, list(".gitattributes", "a")},
		"broken repository":      {`echo junk >.git/index; echo junk >.git/HEAD; echo 2 >t.log`, list("t.log")},
		"deleted repository":     {`rm -rf .git; echo 2 >t.log`, list("t.log")},
		"a pipe for a file":      {`rm a; mkfifo a`, list("a")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := repo(t, project)
			f.begin(evidence.Options{})
			f.worker(test.script)
			f.equal(f.report().Paths(), test.want)
		})
	}
}

func TestIgnoreFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf '\357\273\277*.a\r\n!keep.c\r\n*.b' >.gitignore; printf '\357\273\277*.c' >.git/info/exclude
		echo '*.d' >"$BASE/global"; git config core.excludesFile "$BASE/global"; git config core.ignoreCase true`)
	f.begin(evidence.Options{})
	f.equal(f.worker(`touch x.a X.B x.c keep.c x.d x.e`).Changed, list("keep.c", "x.e"))
}

func TestFolderWithoutGit(t *testing.T) {
	t.Parallel()
	f := folder(t, `echo 1 >a; echo dist >.gitignore`)
	f.begin(evidence.Options{})
	f.worker(`echo 2 >a; mkdir dist; touch dist/x`)
	f.equal([]any{f.report().IsRepo, f.report().Paths()}, []any{false, list("a")})
	f.equal(f.user(`ls -A`), ".gitignore\na\ndist\n")
	f.equal(f.worker(`git init -q; git config user.name W`).PutBack, list())
	f.contains(strings.Join(f.undo().Notes, " "), "The task made this repository, which was removed: "+f.dir+"/.git.")
	f.equal(f.user(`ls -A`), ".gitignore\na\ndist\n")
}

func TestLocate(t *testing.T) {
	f := repo(t, `echo scratch >.gitignore; mkdir sub scratch; touch sub/a`)
	f.user(`git worktree add -q "$BASE/linked"; ln -s "$PWD/sub" "$BASE/link"`)
	locate := func(dir string) evidence.Project {
		project, err := evidence.Locate(t.Context(), dir)
		f.check(err)
		return project
	}
	gitDir := f.dir + "/.git"
	f.equal(locate(f.base+"/link"), evidence.Project{Root: f.dir, GitDir: gitDir, CommonDir: gitDir})
	f.equal(locate(f.base+"/linked/sub"), evidence.Project{Root: f.base + "/linked", GitDir: gitDir + "/worktrees/linked", CommonDir: gitDir})
	f.equal(locate(f.dir+"/scratch"), evidence.Project{Root: f.dir + "/scratch"})
	t.Setenv("GIT_DIR", "/elsewhere")
	f.equal(locate(f.dir).GitDir, gitDir)
	t.Setenv("HOME", f.dir)
	f.equal(locate(f.dir+"/sub"), evidence.Project{Root: f.dir + "/sub"})
	_, err := evidence.Locate(t.Context(), f.dir+"/missing")
	f.contains(fmt.Sprint(err), "missing", "existing folder")
	t.Setenv("PATH", "")
	_, err = evidence.Locate(t.Context(), f.dir)
	f.contains(fmt.Sprint(err), "install it")
}

func TestVerifyIsKeptApart(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >code`)
	before := f.files()
	f.begin(evidence.Options{})
	f.worker(`echo round1 >>code`)
	f.as(evidence.Verify, `echo 1 >coverage; echo 1 >stray; { echo formatted; cat code; } >t; mv t code`)
	f.worker(`echo round2 >>code; rm stray`)
	f.as(evidence.Verify, `echo 2 >coverage`)
	f.equal([][]string{f.report().Paths(), f.report().VerifyWrote}, [][]string{{"code"}, {"code", "coverage"}})
	f.contains(f.diff(), "+round1\n+round2\n")
	f.lacks(f.diff(), "+formatted")
	f.undo()
	f.equal(f.files(), before)
}

func TestEditsWhileParkedAreNotTheTasks(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >both; echo 1 >reverted; echo 1 >users; echo 1 >clash`)
	f.begin(evidence.Options{})
	f.worker(`echo first >>both; echo 2 >reverted; echo task >clash`)
	step := f.as(evidence.Outside, `{ echo mine; cat both; } >t; mv t both; echo 1 >reverted; echo mine >users; echo mine >clash; echo {} >.mcp.json`)
	f.equal(step, evidence.Step{Changed: list(".mcp.json", "both", "clash", "reverted", "users")})
	f.worker(`echo second >>both; echo again >>clash`)
	changes := f.report().Changes
	f.equal([]any{f.report().Paths(), changes[0].Added, changes[0].Mixed, changes[1].Mixed}, []any{list("both", "clash"), 2, false, true})
	f.equal(f.conflicts(f.task.Undo(t.Context(), nil)), list("clash"))
	f.user(`mv clash clash.mine`)
	f.undo()
	f.equal(f.user(`head -1 both; tail -1 both; cat users clash .mcp.json`), "mine\n20\nmine\n1\n{}\n")
}

func TestSecretsAppearByNameOnly(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo .env >.gitignore; mkdir keys; touch keys/readme`)
	f.user(`echo hunter2 >.env; echo hunter3 >keys/id; echo hunter4 >other.key`)
	before := f.files()
	f.begin(evidence.Options{Secret: list(f.dir+"/.env", f.dir+"/keys/id", f.dir+"/other.key")})
	review, err := f.task.ReviewDiff(t.Context(), "", 10_000)
	f.check(err)
	f.worker(`mv keys moved; rm .env; echo mine >other.key`)
	f.contains(review, "keys/id", "other.key")
	f.equal(f.report().Paths(), list(".env", "keys/id", "keys/readme", "moved/id", "moved/readme", "other.key"))
	f.equal(f.report().Changes[0], evidence.Change{Path: ".env", Status: evidence.Deleted, Omitted: evidence.Secret})
	f.lacks(review+f.diff(), "hunter")
	f.undo()
	f.equal(f.files(), before)

	f.begin(evidence.Options{})
	f.worker(`rm other.key`)
	f.contains(f.diff(), "hunter4")
	f.check(f.task.Hide(t.Context(), f.dir+"/other.key"))
	f.lacks(f.diff(), "hunter4")
}

func TestSymlinksAreNotFollowed(t *testing.T) {
	t.Parallel()
	f := repo(t, `mkdir d "$BASE/outside"; echo 1 >d/f; echo hunter2 >"$BASE/outside/f"`)
	before := f.files()
	f.begin(evidence.Options{})
	f.worker(`rm -r d; ln -s "$BASE/outside" d; ln -s d/f link`)
	f.lacks(f.diff(), "hunter2")
	f.undo()
	f.equal(f.files(), before)
	f.equal(f.user(`cat "$BASE/outside/f"`), "hunter2\n")

	f.user(`mv "$PWD" "$BASE/moved"; ln -s "$BASE/outside" "$PWD"`)
	_, err := f.task.Record(t.Context(), evidence.Worker)
	f.contains(fmt.Sprint(err), "now leads to")
}

func TestTestsChanged(t *testing.T) {
	t.Parallel()
	tests := list("a.spec.ts", "a.test.js", "a_test.go", "src/__tests__/a", "test/a", "test_a.py", "tests/deep/a")
	f := repo(t, `mkdir -p src/__tests__ test tests/deep tests/__pycache__ contest
		for f in `+strings.Join(tests, " ")+` latest.go contest/a tests/__pycache__/a.pyc; do echo $f >$f; done`)
	f.begin(evidence.Options{})
	f.equal(f.worker(`for f in $(git ls-files); do echo 2 >>$f; done; mv test/a b; echo 1 >new_test.go`).TestsChanged, tests)
	f.equal(f.worker(`echo 2 >new_test.go; git checkout -q a_test.go; rm a.spec.ts`).TestsChanged, list("a.spec.ts"))
	f.equal(f.report().TestsChanged, slices.Delete(tests, 2, 3))
}

func TestProtect(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf 'raw/\n*.local\n__pycache__/\n' >.gitignore; mkdir -p app/data/raw app/data/__pycache__ 'app/[id]' docs
		touch app/data/raw/x app/data/__pycache__/x 'app/[id]/p' docs/x.lock docs/README.md docs/abs docs/free`)
	f.begin(evidence.Options{Cwd: "app", Protect: list("./data/", "*.lock", "*.local", "[id]/p", "docs/readme.md", f.dir+"/docs/abs")})
	step := f.worker(`for f in data/*/x '[id]/p' ../docs/* new.local; do echo 2 >"$f"; done`)
	f.equal(step.Protected, list("app/[id]/p", "app/data/raw/x", "app/new.local", "docs/README.md", "docs/abs", "docs/x.lock"))
	f.worker(`: >data/raw/x; : >'[id]/p'; rm new.local; git checkout -q ../docs`)
	f.equal(f.report().Protected, list())
	f.as(evidence.Verify, `rm ../docs/x.lock`)
	f.equal(f.report().Protected, list("docs/x.lock"))

	for _, glob := range list("[", "", "!x", "../x", "/elsewhere/x") {
		_, err := f.store.Begin(t.Context(), "bad", evidence.Options{Cwd: f.dir, Protect: list(glob)})
		f.contains(fmt.Sprint(err), fmt.Sprintf("protect: %q", glob))
	}
}
