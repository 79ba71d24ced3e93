package evidence_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

// busyRepository has something of every kind that a careless command could destroy.
func busyRepository(t *testing.T) *fixture {
	t.Helper()
	f := repo(t, `seq 9 >a; mkdir d; seq 9 >d/b; printf '*.local\n/data/\n' >.gitignore`)
	f.user(`git tag -am first v1; git switch -qc unpushed; echo side >a; echo only >only; git add -A; git commit -qm unpushed
		git switch -q main; echo main >a; git commit -qam second; git gc -q
		for n in 1 2; do echo stash$n >>d/b; git stash -q; done
		git init -qb main lib; (cd lib; echo lib >l; git add l; git -c user.name=U -c user.email=u@example.com commit -qm lib)
		echo lib/ >>.git/info/exclude; git -c protocol.file.allow=always submodule -q add -f ./lib sub 2>/dev/null; rm -rf lib; git commit -qm sub
		echo staged >>a; git add a; echo unstaged >>a; echo untracked >u; echo ignored >b.local; mkdir -p data/deep; echo rows >data/deep/dev.db`)
	return f
}

// history describes all that git knows of the project and of its submodule.
func (f *fixture) history() string {
	f.Helper()
	return f.user(`for dir in . sub; do git -C $dir for-each-ref; git -C $dir rev-parse HEAD --symbolic-full-name HEAD; git -C $dir ls-files -sv; git -C $dir fsck --no-dangling --no-progress; done
		git stash list --format='%H %gs'; git -c core.quotePath=false status --porcelain=v2; git worktree list; ls .git | grep -E 'MERGE_HEAD|rebase|sequencer|CHERRY|BISECT_LOG|lock' || true`)
}

var carelessCommands = []string{
	`echo $N >>a`, `echo $N >d/new$N`, `rm -r d`, `mv a d/b`, `mv b.local a`, `mv u c.local`, `echo $N >b.local`, `rm -r data`, `echo $N >data/deep/dev.db`, `mv data moved`,
	`git add -A`, `git add -f b.local`, `git rm -rq --cached d`, `git update-index --assume-unchanged a`, `git commit -qam $N`, `git commit -q --amend -m $N`,
	`git reset -q --hard HEAD~`, `git checkout -q .`, `git clean -qfdx`, `git switch -qc fix$N`, `git switch -qf unpushed`, `git switch -q --detach`, `git switch -q --orphan empty$N`,
	`git branch -D unpushed`, `git branch -m unpushed unpushed/$N`, `git branch -f unpushed HEAD`, `git branch -m renamed$N`, `git tag -d v1`, `git tag -f v1`, `git tag t$N`,
	`git stash -qu`, `git stash pop`, `git stash drop 1`, `git stash clear`, `git stash -q; git merge unpushed`, `git stash -q; git rebase unpushed`, `git stash -q; git cherry-pick unpushed`,
	`git reflog expire --expire=now --all; git gc -q --prune=now`, `git pack-refs --all`, `git worktree add -q wt$N`, `git init -q new$N; touch new$N/n`, `git bisect start`,
	`rm -rf .git`, `rm -rf .git; git init -q; git add -A; git -c user.name=W -c user.email=w@example.com commit -qm anew`, `rm -rf .git/objects/pack`, `rm .git/index`, `rm -rf .git/refs`,
	`echo junk >.git/HEAD`, `echo junk >.git/index`, `echo junk >.git/refs/heads/main`, `touch .git/index.lock`, `find . -type f -exec sed -i s/a/b/ {} +`,
	`rm -rf sub`, `rm -rf .git/modules`, `git -C sub switch -qc inner$N`, `git -C sub checkout -q --detach; git -C sub branch -D main`, `git rm -qf sub`,
}

// carelessly runs commands whatever their exit status. None can leave the project, or find a repository above it.
func (f *fixture) carelessly(commands ...string) {
	f.Helper()
	script := `export GIT_CEILING_DIRECTORIES="$BASE" GIT_EDITOR=true; set +e`
	for i, command := range commands {
		script += fmt.Sprintf("\nN=%d; %s", len(f.id)*100+i, command)
	}
	f.worker(script + "\ntrue")
}

func TestUndoAfterAnyCommandsGivesBackFilesRefsAndIndex(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			f, random := busyRepository(t), rand.New(rand.NewPCG(seed, 14))
			files, history := f.files(), f.history()
			// Each round starts from what the last undo left, as a working day does.
			for range 8 {
				f.begin(evidence.Options{})
				for range 1 + random.IntN(3) {
					var commands []string
					for range 1 + random.IntN(4) {
						commands = append(commands, carelessCommands[random.IntN(len(carelessCommands))])
					}
					t.Log(f.id, strings.Join(commands, " ;; "))
					f.carelessly(commands...)
				}
				f.undo()
				f.equal(f.files(), files)
				f.equal(f.history(), history)
			}
		})
	}
}

func TestLostRefsAreReportedWithTheirHashes(t *testing.T) {
	t.Parallel()
	f := busyRepository(t)
	hashes := strings.Fields(f.user(`git rev-parse HEAD unpushed v1 stash@{1} stash@{0}`))
	history := f.history()
	f.begin(evidence.Options{})
	f.worker(`git branch -qD unpushed; git stash clear; git tag -d v1; git switch -qc fix; git reflog expire --expire=now --all; git gc -q --prune=now`)
	report := f.report()
	f.equal(report.Refs, []evidence.RefChange{
		{Name: "HEAD", Old: hashes[0], New: hashes[0], OldBranch: "main", NewBranch: "fix"},
		{Name: "refs/heads/unpushed", Old: hashes[1]}, {Name: "refs/tags/v1", Old: hashes[2]},
		{Name: "refs/stash", Old: hashes[3]}, {Name: "refs/stash", Old: hashes[4]}, {Name: "refs/heads/fix", New: hashes[0]},
	})
	f.equal([]any{report.Empty(), report.Paths(), report.Damaged}, []any{false, list(), []evidence.Damage{}})
	f.user(`git status; git gc -q --prune=now`)
	f.contains(strings.Join(f.undo().Notes, " "), "back on the branch main")
	f.equal(f.history(), history)
	f.contains(f.user(`git reflog unpushed`), "commit: unpushed")
}

func TestDamageIsReported(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.user(`git gc -q; echo 2 >a; git commit -qam second`)
	for _, command := range list(`rm -rf .git`, `rm -rf .git/*`, `rm -rf .git/objects/pack`, `rm -rf .git/objects/??`, `echo junk >.git/HEAD`,
		`echo junk >.git/refs/heads/main`, `echo junk >.git/packed-refs`, `find .git/objects -type f -exec sed -i 's/x/y/' {} +`,
		`for f in .git/objects/pack/*.pack; do chmod u+w $f; echo junk >$f; done`, `chmod -R u+w .git; for f in .git/objects/??/*; do printf junk 1<>$f; done`,
		`chmod -R u+w .git; for f in .git/objects/*/*; do : >$f; done; rm -rf .git`, `rm -rf .git/objects; touch .git/objects`) {
		f.begin(evidence.Options{})
		f.worker(command)
		if report := f.report(); len(report.Damaged) != 1 || report.Refs[0].Old == "" {
			t.Fatalf("%s: %+v", command, report)
		}
		f.undo()
		f.equal(f.user(`git fsck --no-progress; git status -s; git log --format=%s`), "second\nstart\n")
	}
	f.begin(evidence.Options{})
	f.worker(`touch a; git status; git gc -q; git fetch -q . 2>/dev/null`)
	f.equal(f.report().Empty(), true)
	f.worker(`git bisect start; git reflog expire --expire=now --all`)
	f.equal(f.report().GitState, list("BISECT_START", "logs"))
}

func TestDamageNamesOnlyTheRefsThatItTook(t *testing.T) {
	t.Parallel()
	f := busyRepository(t)
	history := f.history()
	for command, lost := range map[string][]string{
		`echo junk >.git/index`:                        list(),
		`echo junk >.git/refs/heads/unpushed`:          list("refs/heads/unpushed"),
		`git tag -d v1; echo junk >.git/index`:         list("refs/tags/v1"),
		`git stash drop -q; truncate -s 20 .git/index`: list("refs/stash"),
	} {
		f.begin(evidence.Options{})
		f.worker(command)
		report, named := f.report(), list()
		for _, ref := range report.Refs {
			named = append(named, ref.Name)
		}
		f.undo()
		f.equal([]any{command, len(report.Damaged), named, f.history()}, []any{command, 1, lost, history})
	}
}

func TestNewObjectsThatAreCorruptAreDamageAndGo(t *testing.T) {
	t.Parallel()
	const spoil = `; for f in $files; do chmod u+w $f; printf junk | dd of=$f bs=1 seek=14 conv=notrunc 2>/dev/null; done`
	for _, format := range list("sha1", "sha256") {
		f := folder(t, `git init -qb main --object-format=`+format+`; git config user.name U; git config user.email u@example.com; seq 99 >a; git add a; git commit -qm start`)
		for _, command := range list(`seq 50 >a; git add a; files=.git/objects/$(git rev-parse :a | sed 's,..,&/,')`,
			`git gc -q; files=$(ls .git/objects/pack/*.pack)`, `git gc -q; files=$(ls .git/objects/pack/*.idx)`) {
			f.begin(evidence.Options{})
			f.worker(command + spoil)
			f.equal([]any{command, len(f.report().Damaged)}, []any{command, 1})
			f.undo()
			f.equal(f.user(`git fsck --no-progress --no-dangling; git status -s; git show HEAD:a | tail -1`), "99\n")
		}
		f.begin(evidence.Options{})
		f.worker(`git gc -q; seq 50 >a; git add a`)
		f.equal(f.report().Damaged, []evidence.Damage{})
	}
}

func TestUndoOfATurnThatWrecksWhatTheLastOneMoved(t *testing.T) {
	t.Parallel()
	f := busyRepository(t)
	history := f.history()
	for first, second := range map[string]string{
		`git branch -f unpushed HEAD`:        `git switch -qf unpushed; echo junk >.git/index`,
		`git branch -m unpushed unpushed/in`: `git branch -D unpushed/in`,
	} {
		f.begin(evidence.Options{})
		f.worker(first)
		f.worker(second)
		f.undo()
		f.equal(f.history(), history)
	}
}

func TestAGitDirectoryThatWasMovedAsideIsRemoved(t *testing.T) {
	t.Parallel()
	f := busyRepository(t)
	files, history := f.files(), f.history()
	for _, command := range list(`mv .git .git.bak`, `mv .git old; git init -q`, `git init -q --separate-git-dir=elsewhere`, `mv .git x; ln -s x .git`) {
		f.begin(evidence.Options{})
		f.worker(command)
		f.undo()
		f.equal([]any{f.files(), f.history()}, []any{files, history})
	}
}

func TestUndoRefusesOnAnotherBranch(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	for _, begin := range []func(evidence.Options){f.begin, f.isolate} {
		begin(evidence.Options{})
		f.worker(`echo 2 >a`)
		if f.task.Copy() != nil {
			f.apply()
		}
		f.user(`git switch -qC other`)
		_, err := f.task.Undo(t.Context(), nil)
		changed, _ := errors.AsType[*evidence.BranchChangedError](err)
		f.equal([]any{changed, f.user(`cat a; git switch -q main`)}, []any{&evidence.BranchChangedError{Was: "main", Now: "other"}, "2\n"})
		f.equal(f.undo().Files, list("a"))
	}
}

func TestUndoLeavesWhatOthersDidInGit(t *testing.T) {
	t.Parallel()
	f := busyRepository(t)
	f.begin(evidence.Options{})
	f.worker(`git branch -qD unpushed; git stash drop -q 1; echo task >t; git add t`)
	f.user(`git branch mine; git add u; git stash store -m mine "$(git stash create)"; git pack-refs --all`)
	f.undo()
	f.equal(f.user(`git branch --format='%(refname:short)'; git diff --cached --name-only; git stash list --format=%gs | cut -c1-4; git stash show -p 2 | tail -1`),
		"main\nmine\nunpushed\na\nu\nmine\nWIP \nWIP \n+stash1\n")

	f.begin(evidence.Options{})
	f.worker(`git commit -qm task`)
	f.user(`git commit -qm "on top" --allow-empty`)
	f.contains(f.undo().Notes[0], "others have built on them: refs/heads/main")

	f.begin(evidence.Options{})
	f.worker(`git reset -q --soft HEAD~2`)
	f.user(`git commit -qm "in their place"`)
	_, err := f.task.Undo(t.Context(), nil)
	f.contains(fmt.Sprint(err), "nothing was changed", "refs/heads/main")
}

func TestALinkedWorktreeKeepsTheSharedHistory(t *testing.T) {
	t.Parallel()
	f := busyRepository(t)
	f.user(`git worktree add -qb linked "$BASE/linked"`)
	f.begin(evidence.Options{Cwd: f.base + "/linked"})
	f.user(`git commit -qm "in the main checkout"; git stash -q`)
	history := f.history()
	f.worker(`git branch -qD unpushed; git rm -q a; git commit -qm task`)
	f.equal(f.undo().Refs, list("refs/heads/linked", "refs/heads/unpushed"))
	f.equal([]string{f.history(), f.sh(f.task.Cwd(), `git status -s`)}, []string{history, ""})
}

func TestAChainHasOneDiffAndOneUndo(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >a`)
	var ids []string
	for _, script := range list(`echo one >>a; touch gone; git commit -qam one`, `echo two >>a; rm gone; git switch -qc fix`, `echo three >b; git add -A; git commit -qm three`) {
		f.begin(evidence.Options{})
		f.worker(script)
		ids = append(ids, f.id)
		if len(ids) == 1 {
			f.user(`sed -i 1s/1/mine/ a; echo mine >mine; git add mine`)
		}
	}
	var err error
	f.task, err = f.store.OpenChain(ids...)
	f.check(err)
	f.equal(f.report().Paths(), list("a", "b"))
	f.contains(f.diff(), " 20\n+one\n+two\n", "+three\n")
	f.lacks(f.diff(), "+mine")
	f.undo()
	f.equal(f.user(`git branch; git log --format=%s; git status -s; head -1 a; tail -1 a`), "* main\nstart\n M a\nA  mine\nmine\n20\n")
	f.task, err = f.store.Open(ids[0])
	f.check(err)
	f.contains(f.undo().Notes[0], "already undone")
}

func TestANewRepositoryInPlaceOfALinkIsMovedAway(t *testing.T) {
	t.Parallel()
	f := busyRepository(t)
	f.user(`git worktree add -qb linked "$BASE/linked"`)
	files, history := f.files(), f.history()
	for _, dir := range list(f.dir+"/sub", f.base+"/linked") {
		f.begin(evidence.Options{Cwd: strings.TrimSuffix(dir, "/sub")})
		f.sh(dir, `rm -rf .git; git init -q; git config core.pager theirs; git add -A`)
		f.equal(len(f.worker(``).PutBack), 1)
		f.lacks(f.sh(dir, `test -f .git; git config -l`), "theirs")
		f.contains(f.sh(f.report().Displaced, `cat */config`), "theirs")
		f.undo()
		f.equal([]any{f.files(), f.history()}, []any{files, history})
	}
}

func TestABranchOfAnotherWorktreeThatTheTaskMoves(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.user(`git worktree add -qb linked "$BASE/linked"; git -C "$BASE/linked" commit -qm unpushed --allow-empty`)
	f.begin(evidence.Options{})
	f.worker(`git update-ref refs/heads/linked main`)
	f.equal(len(f.report().Refs), 1)
	f.undo()
	f.equal(f.user(`git log --format=%s linked`), "unpushed\nstart\n")

	f.begin(evidence.Options{})
	f.user(`git -C "$BASE/linked" reset -q --hard HEAD~`)
	f.worker(``)
	f.equal(f.report().Empty(), true)
}
