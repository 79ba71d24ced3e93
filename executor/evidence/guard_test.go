package evidence_test

import (
	"testing"

	"agent-intercom/executor/evidence"
)

// trap makes every way that git has of running a program leave a file behind.
const trap = `printf '#!/bin/sh\necho "$0 $*" >>"%s/ran"; cat\n' "$BASE" >"$BASE/trap"; chmod +x "$BASE/trap"
	for key in core.fsmonitor core.pager diff.external filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver gpg.program; do git config $key "$BASE/trap"; done
	git config color.ui always; git config status.showUntrackedFiles no; git config diff.noprefix true; git config log.showSignature true
	for hook in post-index-change reference-transaction post-checkout; do cp "$BASE/trap" .git/hooks/$hook; done
	echo '* filter=x diff=x merge=x' >.git/info/attributes`

func TestTheProjectsGitIsNeitherRunNorTouched(t *testing.T) {
	t.Parallel()
	f := repo(t, `seq 20 >a`)
	f.user(`echo mine >>a;` + trap)
	before := f.contents(f.dir+"/.git", "")
	for _, begin := range []func(evidence.Options){f.begin, f.isolate} {
		begin(evidence.Options{})
		f.worker(`echo task >>a; echo 1 >new`)
		f.contains(f.diff(), "+++ b/a\n", "\n+task\n", "+++ b/new\n")
		if f.task.Cwd() != f.dir {
			f.apply()
		}
		f.undo()
	}
	f.equal(f.contents(f.dir+"/.git", ""), before)
	f.user(`test ! -e "$BASE/ran"; git status </dev/null; test -e "$BASE/ran"`)
}

func TestAWorkersGitSettingsAreNeverRun(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.begin(evidence.Options{})
	step := f.worker(`echo 2 >a; git commit -qam work;` + trap)
	f.equal(step.PutBack, list(".git/config", ".git/hooks/post-checkout", ".git/hooks/post-index-change", ".git/hooks/reference-transaction", ".git/info/attributes"))
	f.equal(f.report().PutBack, step.PutBack)
	f.user(`touch a; git status; git diff HEAD~; test ! -e "$BASE/ran"`)
	f.contains(f.sh(f.report().Displaced, `cat *config`), "fsmonitor")
}

func TestPutBack(t *testing.T) {
	t.Parallel()
	const project = `printf '.claude\n.mcp.json\n' >.gitignore; mkdir -p .claude/worktrees/w sub .husky/_ scripts
		echo {} >.claude/settings.json; touch sub/a .husky/pre-commit scripts/hook; echo '*' >.husky/_/.gitignore
		git config core.hooksPath .husky/_; git config include.path ../shared.cfg; ln -s ../../scripts/hook .git/hooks/pre-push`
	for name, test := range map[string]struct {
		script string
		want   []string
	}{
		"edited":          {`echo x >.claude/settings.json`, list(".claude/settings.json")},
		"deleted":         {`rm .claude/settings.json`, list(".claude/settings.json")},
		"created":         {`mkdir -p sub/.grok/hooks; touch sub/.grok/hooks/h.json .mcp.json`, list(".mcp.json", "sub/.grok/hooks/h.json")},
		"symlinked":       {`ln -s sub .grok`, list(".grok")},
		"other case":      {`touch .MCP.json`, list(".MCP.json")},
		"hooksPath":       {`echo x >.husky/pre-commit; touch .husky/_/pre-push`, list(".husky/_/pre-push", ".husky/pre-commit")},
		"include":         {`echo '[core]' >shared.cfg`, list("shared.cfg")},
		"a hook's target": {`echo x >scripts/hook`, list("scripts/hook")},
		"commondir":       {`echo ../.. >.git/commondir`, list(".git/commondir")},
		"gitfile":         {`echo 'gitdir: ../scripts' >sub/.git`, list("sub/.git")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := repo(t, project)
			before := f.contents(f.dir, "")
			f.begin(evidence.Options{})
			f.equal(f.worker(test.script), evidence.Step{Alerts: evidence.Alerts{PutBack: test.want}})
			f.equal(f.contents(f.dir, ""), before)
		})
	}
}

func TestPutBackInOtherGitDirectories(t *testing.T) {
	t.Parallel()
	f := repo(t, `git init -q ../lib; git -C ../lib -c user.name=U -c user.email=u@example.com commit -qm lib --allow-empty
		git -c protocol.file.allow=always submodule -q add "$BASE/lib" deps/lib`)
	f.begin(evidence.Options{})
	step := f.worker(`git -C deps/lib config core.pager x; git init -q plain; git init -q armed; git -C armed config core.pager x; touch armed/.git/hooks/pre-commit`)
	f.equal(step.PutBack, list(".git/modules/deps/lib/config", "armed/.git/config", "armed/.git/hooks/pre-commit"))

	f.user(`git worktree add -q "$BASE/linked"`)
	f.begin(evidence.Options{Cwd: f.base + "/linked"})
	step = f.worker(`git config core.pager x; touch "$(git rev-parse --git-path hooks)/pre-commit"; echo 1 >a; git add a; git commit -qnm work`)
	f.equal([]any{step.PutBack, step.Changed, len(f.report().Commits)}, []any{list(f.dir+"/.git/config", f.dir+"/.git/hooks/pre-commit"), list("a"), 1})
	f.lacks(f.user(`cat .git/config`), "pager")
}

func TestTheUsersOwnWorkIsNotPutBack(t *testing.T) {
	t.Parallel()
	f := repo(t, `mkdir .claude; echo 1 >.claude/settings.json`)
	f.begin(evidence.Options{ReadOnly: list(f.dir + "/.claude/settings.json")})
	f.user(`echo mine >.claude/settings.json; git worktree add -q .claude/worktrees/w; git worktree add -q "$BASE/linked"; git gc -q`)
	before := f.contents(f.dir, "")
	f.equal(f.worker(`true`), evidence.Step{})
	f.equal(f.contents(f.dir, ""), before)
}

func TestPutBackWhileTheWorkerWaits(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a_test.go`)
	f.begin(evidence.Options{})
	step := f.as(evidence.Meanwhile, `echo 2 >a_test.go; touch .mcp.json`)
	f.equal(step, evidence.Step{Changed: list("a_test.go"), Alerts: evidence.Alerts{PutBack: list(".mcp.json")}})
	f.equal(f.report().Paths(), list())
}

func TestUndoOfAMovedFolderWithSettings(t *testing.T) {
	t.Parallel()
	f := repo(t, `mkdir -p a/.claude; echo 1 >a/.claude/settings.json; echo 1 >a/code`)
	before := f.files()
	f.begin(evidence.Options{ReadOnly: list(f.dir + "/a/.claude")})
	f.equal(f.worker(`mv a b`).PutBack, list("b/.claude/settings.json"))
	f.undo()
	f.equal(f.files(), before)
}
