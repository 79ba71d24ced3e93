package evidence_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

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

func TestApplyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ worker, user, conflict string }{
		"same line":            {`echo task >a`, `echo mine >a`, "a"},
		"both add":             {`echo task >new`, `echo mine >new`, "new"},
		"user deleted":         {`echo task >a`, `rm a`, "a"},
		"task deleted":         {`rm a`, `echo mine >a`, "a"},
		"binary":               {`printf '\0' >>d/f`, `{ echo 0; seq 9; } >d/f`, "d/f"},
		"modes":                {`chmod 755 a`, `chmod 600 a`, "a"},
		"file in the way":      {`echo task >d/new`, `rm -r d; echo mine >d`, "d"},
		"symlink in the way":   {`echo task >d/new`, `mv d e; ln -s e d`, "d"},
		"folder is not empty":  {`rm -r d; echo task >d`, `echo mine >d/x.log`, "d/x.log"},
		"secret is in the way": {`echo task >.env`, `true`, ".env"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := repo(t, `echo 1 >a; mkdir d; seq 9 >d/f; echo '*.log' >.gitignore`)
			f.user(`echo hunter2 >.env`)
			f.isolate(evidence.Options{Secret: list(f.dir + "/.env")})
			f.worker("test ! -e .env; echo fine >0; echo fine >z\n" + test.worker)
			f.user(test.user)
			before := f.files()
			f.equal(f.conflicts(f.task.Apply(t.Context(), evidence.ApplyOptions{})), list(test.conflict))
			f.equal(f.files(), before)
		})
	}
}

func TestParallelTasksMerge(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 | sed 's/$/\r/' >a`)
	var tasks []*evidence.Task
	for _, line := range list("2", "10", "18") {
		f.isolate(evidence.Options{})
		f.worker(`sed '` + line + `s/^/task/' a >t; mv t a`)
		tasks = append(tasks, f.task)
	}
	for _, f.task = range tasks {
		f.apply()
	}
	f.equal(f.user(`grep task a`), "task2\r\ntask10\r\ntask18\r\n")
}

func TestApplyAgainAfterMoreWork(t *testing.T) {
	t.Parallel()
	f := folder(t, `echo 1 >a; echo '*.log' >.gitignore`)
	before := f.files()
	f.isolate(evidence.Options{})
	f.worker(`echo 2 >a; touch x.log`)
	f.as(evidence.Verify, `echo formatted >>a; echo 1 >coverage`)
	f.contains(strings.Join(f.apply().Notes, "\n"), "only verify wrote them: coverage")
	f.equal(f.user(`cat a; ls`), "2\nformatted\na\nx.log\n")
	f.worker(`echo 3 >a; mkdir d; echo 1 >d/b`)
	f.equal(f.apply().Files, list("a", "d/b"))
	f.undo()
	f.equal(f.files(), before)
	_, err := f.task.Apply(t.Context(), evidence.ApplyOptions{})
	f.equal(errors.Is(err, evidence.ErrDiscarded), true)
}

func TestWorktreeOfAnyRepository(t *testing.T) {
	t.Parallel()
	const fill = `git config user.name U; git config user.email u@example.com; mkdir d e; echo 1 >d/f; echo 1 >e/f; git add -A; git commit -qm one; git commit -qm two --allow-empty;`
	for name, script := range map[string]string{
		"no commits":  `git init -q; git config user.name U; git config user.email u@example.com`,
		"detached":    `git init -q;` + fill + `git checkout -q --detach`,
		"sha256":      `git init -q --object-format=sha256;` + fill,
		"split index": `git init -q;` + fill + `git update-index --split-index`,
		"sparse":      `git init -q;` + fill + `git sparse-checkout set --sparse-index d`,
		"linked":      `p=$PWD; git init -q ../main; cd ../main;` + fill + `git worktree add -qb linked "$p"`,
		"shallow":     `(git init -q ../main; cd ../main;` + fill + `); git clone -q --depth 1 "file://$BASE/main" .; git config user.name U; git config user.email u@example.com`,
		"submodule":   `(git init -q ../main; cd ../main;` + fill + `); git init -q;` + fill + `git -c protocol.file.allow=always submodule -q add "$BASE/main" lib; git commit -qm lib`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := folder(t, script)
			f.user(`echo mine >mine`)
			f.isolate(evidence.Options{})
			f.equal(f.sh(f.task.Cwd(), `git status -s`), "?? mine\n")
			f.worker(`echo 1 >new; git add new; git commit -qm work; git log >/dev/null`)
			f.equal([]any{f.report().Paths(), len(f.report().Commits)}, []any{list("new"), 1})
			f.equal(f.apply().Files, list("new"))
			review, err := f.task.ReviewDiff(t.Context(), "", 10_000)
			f.check(err)
			f.equal(strings.Count(review, "diff --git"), 2)
		})
	}
}

func TestDeletedWorktreeDeletesNothing(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.isolate(evidence.Options{})
	f.worker(`echo 1 >b`)
	f.user(`rm -rf "$BASE/worktrees"`)
	_, err := f.task.Record(t.Context(), evidence.Outside)
	f.contains(fmt.Sprint(err), "has been deleted")
	f.equal(f.apply().Files, list("b"))
}

func TestACopyBorrowsWhatIsNotSaved(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf 'node_modules/\nenv/\n*.local\n__pycache__/\n.env\n' >.gitignore; mkdir -p lib/__pycache__ env node_modules/tool
		echo mine >lib/index.js; touch env/pyvenv.cfg node_modules/tool/run; echo mine >a.local; truncate -s 300M large.local; echo hunter2 >.env`)
	f.isolate(evidence.Options{Protect: list("node_modules/tool/run"), Secret: list(f.dir + "/.env")})
	f.equal(f.task.Copy().Borrowed, list("env", "large.local", "node_modules"))
	f.equal(f.sh(f.task.Cwd(), `ls . lib`), ".:\na.local\nlib\n\nlib:\nindex.js\n")
	f.equal(f.worker(`echo task >lib/index.js; echo task >a.local; mkdir node_modules; touch node_modules/cache .env`).Changed, list("lib/index.js"))
	outcome := f.apply()
	f.equal([][]string{outcome.Files, outcome.Notes}, [][]string{{"lib/index.js"}, {"Not applied, since they are ignored: a.local."}})
}
