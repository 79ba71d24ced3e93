package evidence_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

// rot13 is a filter whose stored form differs from the working one.
const rot13 = `git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'; git config filter.rot.required true; echo '*.rot filter=rot' >.gitattributes
`

func (f *fixture) land(branch string) evidence.Outcome {
	f.Helper()
	outcome, err := f.task.Apply(f.Context(), evidence.ApplyOptions{Branch: branch, Message: "the rest"})
	f.check(err)
	return outcome
}

func (f *fixture) refresh() evidence.Clashes {
	f.Helper()
	clashes, err := f.task.Refresh(f.Context())
	f.check(err)
	return clashes
}

func TestABranchGetsTheWorkAndNoneOfTheUsers(t *testing.T) {
	t.Parallel()
	f := repo(t, rot13+`seq 20 >a; echo plain >s.rot; echo gone >gone; echo '*.log' >.gitignore`)
	f.user(`sed -i 1s/1/mine/ a; echo mine >untracked`)
	before := f.files()
	f.isolate(evidence.Options{})
	f.worker(`echo task >>a; git add -A; git commit -qm one --author 'W <w@example.com>'
		echo more >>s.rot; rm gone; ln -s a link; printf '#!/bin/sh' >run; chmod +x run; touch x.log; echo out >>.gitignore; touch out`)
	outcome := f.land("fix/it")
	f.equal(outcome.Files, list(".gitignore", "a", "gone", "link", "run", "s.rot"))
	f.equal(outcome.Notes, list("Not committed, since they are ignored or secret: out, x.log."))
	f.equal(f.files(), before)
	f.equal(f.user(`git fsck --no-progress --no-dangling; git status -sb; git log --format='%an %s' fix/it; git show fix/it~:a | sed -n '1p;$p'; git show fix/it:s.rot; git ls-tree fix/it link run | cut -c1-6`),
		"## main\n M a\n?? untracked\nU the rest\nW one\nU start\n1\ntask\ncynva\nzber\n120000\n100755\n")

	f.equal(f.land("fix/it").Commits, []evidence.Commit{})
	f.worker(`sed -i 's/task/better/' a`)
	f.equal(f.land("fix/it").Files, list("a"))
	f.equal(f.undo().Refs, list("refs/heads/fix/it"))
	f.equal(f.user(`git branch`), "* main\n")
}

func TestABranchIsMadeInUTF8WhateverTheUsersEncodings(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.user(`git config i18n.logOutputEncoding UTF-16; git config i18n.commitEncoding ISO-8859-1`)
	f.isolate(evidence.Options{})
	for _, script := range list(`echo 2 >a`, `echo 3 >a`) {
		f.worker(script)
		_, err := f.task.Apply(t.Context(), evidence.ApplyOptions{Branch: "fix", Message: "café"})
		f.check(err)
	}
	f.equal(f.user(`git log --encoding=UTF-8 --format=%s fix`), "café\ncafé\nstart\n")
}

func TestTheWorkersCommitsKeepTheirHashes(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.isolate(evidence.Options{})
	f.worker(`for n in 2 3; do echo $n >a; git commit -qam $n; done`)
	f.equal(f.land("fix").Commits, f.report().Commits)
	f.user(`git commit -qm later --allow-empty; git branch taken; git worktree add -qb busy "$BASE/busy"`)
	for branch, reason := range map[string]string{"main": "checked out", "busy": "checked out", "taken": "exists", "a b": "cannot name", "-f": "cannot name", "taken/below": "taken"} {
		_, err := f.task.Apply(t.Context(), evidence.ApplyOptions{Branch: branch})
		f.contains(fmt.Sprint(err), reason)
	}
	f.user(`touch untracked`)
	f.refresh() // So that the copy has a file which the branch will lack.
	outcome, err := f.task.Apply(t.Context(), evidence.ApplyOptions{Branch: "later", Verify: func(_ context.Context, merged *evidence.Copy) error {
		f.equal(f.sh(merged.Root, `git log --format=%s; ls`), "3\n2\nlater\nstart\na\n")
		return nil
	}})
	f.check(err)
	f.equal(len(outcome.Commits), 2)
}

func TestParallelTasksEndUpOnOneBranchVerifiedTogether(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >a; echo old >CHANGELOG; echo node_modules >.gitignore; mkdir node_modules`)
	var tasks []*evidence.Task
	for _, line := range list("2", "10", "18") {
		f.isolate(evidence.Options{})
		f.worker(`sed -i '` + line + `s/^/task/' a; sed -i '1i entry ` + line + `' CHANGELOG; git commit -qam ` + line)
		tasks = append(tasks, f.task)
	}
	var verified []string
	options := evidence.ApplyOptions{Branch: "all", Message: "merge", Verify: func(_ context.Context, merged *evidence.Copy) error {
		f.equal(merged.Borrowed, list("node_modules"))
		verified = append(verified, f.sh(merged.Root, `git status -sb; grep -c task a`))
		return nil
	}}
	for i, task := range tasks {
		f.task = task
		if i > 0 {
			f.equal(f.conflicts(task.Apply(t.Context(), options)), list("CHANGELOG"))
			f.equal(f.refresh(), evidence.Clashes{Marked: list("CHANGELOG")})
			_, err := task.Apply(t.Context(), options)
			f.contains(fmt.Sprint(err), "markers remain in CHANGELOG")
			f.worker(`sed -i '/^[<=>]\{7\}/d' CHANGELOG`)
		}
		_, err := task.Apply(t.Context(), options)
		f.check(err)
	}
	f.equal(verified, list()) // Each copy held just what went on the branch.
	f.equal(f.user(`git status -s; git show all:CHANGELOG; git show all:a | grep task; git log --format=%s all`),
		"entry 2\nentry 10\nentry 18\nold\ntask2\ntask10\ntask18\nmerge\n18\nmerge\n10\n2\nstart\n")

	f.isolate(evidence.Options{})
	f.worker(`sed -i '6s/^/task/' a`)
	f.user(`echo scratch >mine; echo mine >a`)
	_, err := f.task.Apply(t.Context(), options)
	f.check(err)
	f.equal(verified, list("## all\n4\n"))

	f.task = tasks[0]
	_, err = f.task.Undo(t.Context(), nil)
	f.contains(fmt.Sprint(err), "nothing was changed", "refs/heads/all")
}

func TestAMergedResultIsVerifiedFirst(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a; echo 1 >b`)
	f.isolate(evidence.Options{})
	f.worker(`echo task >a`)
	f.user(`echo mine >b`)
	before, failure := f.contents(f.dir, ""), errors.New("it fails")
	for _, branch := range list("", "fix") {
		if branch != "" {
			f.user(`git commit -qam mine`)
			f.refresh()
			f.sh(f.task.Cwd(), `echo scratch >c`)
			f.refresh()
			f.user(`echo mine >untracked`)
			f.refresh()
			before = f.contents(f.dir, "")
		}
		_, err := f.task.Apply(t.Context(), evidence.ApplyOptions{Branch: branch, Verify: func(_ context.Context, merged *evidence.Copy) error {
			f.equal(f.sh(merged.Root, `cat a b`), "task\nmine\n")
			return failure
		}})
		f.equal(errors.Is(err, failure), true)
		f.equal(f.contents(f.dir, ""), before)
	}
	f.lacks(f.user(`ls "$BASE/worktrees"`), "merged")
}

func TestAnEditDuringVerifyIsNotOverwritten(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >a`)
	f.isolate(evidence.Options{})
	f.worker(`echo task >>a`)
	f.user(`touch b`)
	runs := 0
	_, err := f.task.Apply(t.Context(), evidence.ApplyOptions{Verify: func(context.Context, *evidence.Copy) error {
		runs++
		f.user(`sed -i 1s/.*/mine/ a`)
		return nil
	}})
	f.check(err)
	f.equal([]any{runs, f.user(`sed -n '1p;$p' a`)}, []any{2, "mine\ntask\n"})
}

func TestRefreshBringsThePresentState(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >a; echo old >log; printf '\0a' >bin; echo 1 >dropped; mkdir d; echo 1 >d/old`)
	f.isolate(evidence.Options{})
	f.worker(`echo task >>a; sed -i '1i task' log; printf '\0b' >bin; echo 2 >dropped; echo task >both; rm -r d`)
	f.user(`sed -i 1s/1/mine/ a; sed -i '1i mine' log; printf '\0c' >bin; rm dropped; echo mine >both; echo mine >d/new; git add -A; git commit -qm mine; echo mine >untracked`)
	f.equal(f.conflicts(f.task.Apply(t.Context(), evidence.ApplyOptions{})), list("bin", "both", "dropped", "log"))
	f.equal(f.refresh(), evidence.Clashes{Marked: list("both", "log"), Overruled: list("bin", "dropped")})
	f.equal(f.sh(f.task.Cwd(), `git log -1 --format=%s; cat untracked; ls d; sed -n '1p;$p' a`), "mine\nmine\nnew\nmine\ntask\n")
	f.equal(f.report().Unresolved, list("both", "log"))
	f.worker(`sed -i '/^[<=>]\{7\}/d' log both`)
	f.equal([][]string{f.report().Unresolved, f.report().Paths()}, [][]string{{}, {"a", "bin", "both", "d/old", "dropped", "log"}})
	before := f.files()
	f.apply()
	f.equal(f.files(), f.contents(f.task.Cwd(), ".git"))
	f.undo()
	f.equal(f.files(), before)
}

func TestAWorkersAttributesChooseNoFilterOnABranch(t *testing.T) {
	t.Parallel()
	f := repo(t, rot13)
	f.isolate(evidence.Options{})
	f.worker(`echo '*.txt filter=rot' >>.gitattributes; echo plain >new.txt`)
	outcome := f.land("land")
	f.equal(f.user(`git show land:new.txt`), "plain\n")
	f.contains(strings.Join(outcome.Notes, " "), "--renormalize", ".gitattributes")
}

func TestRefreshKeepsAnEditToAFileThatTheTaskMoved(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >old`)
	f.isolate(evidence.Options{})
	f.worker(`git mv old new`)
	f.user(`echo mine >>old`)
	f.equal(f.refresh(), evidence.Clashes{Revived: list("old")})
	f.worker(`mv old new`)
	f.apply()
	f.equal(f.user(`ls; tail -1 new`), "new\nmine\n")
}

func TestApplyBringsBackWhatWasTakenOut(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >a; seq 20 >b; echo 1 >gone`)
	f.user(`sed -i 1s/1/mine/ a`)
	f.isolate(evidence.Options{})
	f.worker(`echo task >>a; echo task >>b; echo task >new; rm gone`)
	f.apply()
	f.user(`git checkout -- .; git clean -qf`)
	f.equal(f.apply().Files, list("a", "b", "gone", "new"))
	f.user(`sed -i s/task/refined/ b; sed -i 5s/5/mine/ a`)
	outcome := f.apply()
	f.equal([][]string{outcome.Files, outcome.Notes[1:]}, [][]string{{}, {"Applied earlier and edited since, so left as they are: b."}})
	f.equal(f.user(`tail -qn1 a b new`), "task\nrefined\ntask\n")
}

func TestAFreedCopyComesBack(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a; echo '*.local' >.gitignore; echo mine >x.local`)
	free := func() bool {
		freed, err := f.task.FreeCopy(t.Context())
		f.check(err)
		return freed
	}
	f.isolate(evidence.Options{})
	f.worker(`echo 2 >a; git commit -qam one; echo 3 >b`)
	copied := f.contents(f.task.Cwd(), ".git")
	f.equal(free(), false)
	f.apply()
	f.check(os.Mkdir(f.task.Cwd()+".layers", 0o700))
	f.equal([]any{free(), f.user(`ls "$BASE/worktrees"`), f.report().Paths()}, []any{true, "x.git\n", list("a", "b")})
	f.equal(len(f.land("fix").Commits), 2)
	f.check(f.task.RestoreCopy(t.Context()))
	f.equal(f.contents(f.task.Cwd(), ".git"), copied)
	f.equal(f.worker(`test "$(git log -1 --format=%s)" = one; echo 4 >b`).Changed, list("b"))
	f.equal(f.apply().Files, list("b"))
	free()
	f.undo()
	f.equal(f.user(`git status -s; ls "$BASE/worktrees"`), "")
}

func TestTheCopysRepositoryBehavesAsTheUsers(t *testing.T) {
	t.Parallel()
	f := repo(t, rot13+`echo plain >s.rot; echo 1 >a; mkdir in out; touch in/f out/f; git config remote.origin.url https://user:hunter2@example.com/x`)
	f.user(`git sparse-checkout set in; git switch -qc side; echo side >a; git commit -qam side; git switch -q main; echo main >a; git commit -qam main; git merge -q side || true`)
	status := f.user(`git status`)
	f.isolate(evidence.Options{})
	f.equal(f.sh(f.task.Cwd(), `git status`), status)
	f.lacks(f.sh(f.task.Cwd(), `cat .git/config`), "hunter2", f.base)
	f.worker(`rm s.rot; echo both >a; git add a; git checkout -- .; git commit -qm merged; git checkout -q HEAD~; git checkout -q main`)
	f.equal(f.sh(f.task.Cwd(), `cat s.rot; ls; git log -1 --format=%p | wc -w`), "plain\na\nin\ns.rot\n2\n")
	f.equal(f.apply().Files, list("a"))
}

func TestAWorkersFilterNeverRunsOutsideItsCopy(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo cat >filter.sh; git config filter.own.clean 'sh filter.sh'; echo '*.x filter=own' >.gitattributes; echo 1 >a.x`)
	const arm = `printf 'touch "%s/ran"; cat\n' "$BASE" >filter.sh; git config filter.new.clean "touch '$BASE/ran'; cat"; echo '*.y filter=new' >>.gitattributes; echo 2 >a.x; echo 2 >b.y`
	f.isolate(evidence.Options{})
	f.equal(f.worker(arm).PutBack, list(".git/config", "filter.sh"))
	f.land("fix")
	f.begin(evidence.Options{})
	f.worker(arm)
	f.contains(f.review(""), "+++ b/b.y")
	f.user(`test ! -e "$BASE/ran"`)
}

func TestGitAppliesThePatchOfAnyFile(t *testing.T) {
	t.Parallel()
	f := repo(t, `printf 'caf\351\n' >latin1; printf '\0\1' >bin; printf 'a\r\n' >crlf; echo 1 >becomes-link; ln -s x becomes-file; seq 9 >'old "name"'; echo 1 >mode; echo s >secret`)
	f.isolate(evidence.Options{})
	f.worker(`printf 'th\351\n' >>latin1; printf '\0\2' >bin; printf '\0' >new.bin; printf 'b\r\n' >>crlf; ln -sf x becomes-link; rm becomes-file; echo 1 >becomes-file
		mv 'old "name"' "$(printf 'caf\351 \\ name')"; chmod +x mode; touch empty 'with space'; seq 900000 >large; echo t >secret`)
	f.check(f.task.Hide(t.Context(), f.dir+"/secret"))
	var patch strings.Builder
	leftOut, err := f.task.WritePatch(t.Context(), &patch)
	f.check(err)
	f.equal(leftOut, list("secret"))
	f.check(os.WriteFile(f.base+"/patch", []byte(patch.String()), 0o600))
	f.user(`git apply ../patch 2>&1; echo t >secret`)
	f.equal(changedFiles(f.files(), f.contents(f.task.Cwd(), ".git")), list())
}

func TestABranchCannotBeAFolderOfAnother(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.user(`git branch fix/rounding`)
	f.isolate(evidence.Options{})
	f.worker(`echo 2 >a`)
	for _, branch := range list("fix", "fix/rounding/more") {
		_, err := f.task.Apply(t.Context(), evidence.ApplyOptions{Branch: branch})
		f.contains(fmt.Sprint(err), "beside the branch fix/rounding", "choose another name")
	}
}
