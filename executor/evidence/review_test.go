package evidence_test

import (
	"fmt"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

func (f *fixture) review(base string) string {
	f.Helper()
	f.begin(evidence.Options{OnlyReads: true})
	diff, err := f.task.ReviewDiff(f.Context(), base, 100_000)
	f.check(err)
	return diff
}

func TestAReviewSeesWhatGitDiffWould(t *testing.T) {
	t.Parallel()
	f := repo(t, rot13+`echo plain >s.rot; echo same >same.rot; echo '*.up diff=upper' >>.gitattributes; git config diff.upper.textconv 'tr a-z A-Z <'; echo low >t.up
		git init -q ../lib; (cd ../lib; echo 1 >l; git add l; git -c user.name=U -c user.email=u@example.com commit -qm lib)
		git -c protocol.file.allow=always submodule -q add "$BASE/lib" lib`)
	f.equal(f.review(""), "")
	f.user(`touch same.rot; echo more >>s.rot; echo lower >t.up; cd lib; echo committed >>l; git -c user.name=U -c user.email=u@example.com commit -qam 2; echo dirty >>l
		git config filter.own.clean "touch '$BASE/ran'; cat"; echo 'l filter=own' >.git-attributes; git config core.attributesFile "$PWD/.git-attributes"`)
	before := f.contents(f.dir, "")
	diff := f.review("")
	f.contains(diff, " cynva\n+zber\n", "-LOW\n+LOWER\n", "+++ b/lib/l\n", "+committed\n+dirty\n", "+Subproject commit ")
	f.lacks(diff, "same.rot")
	f.equal(f.contents(f.dir, ""), before)
	f.user(`test ! -e "$BASE/ran"`)
}

func TestAReviewAgainstTheMergeBase(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.user(`git switch -qc topic; echo topic >t; git add t; git commit -qm topic; git switch -q main; echo later >a; git commit -qam later; git switch -q topic; echo wip >w`)
	diff := f.review("main")
	f.equal([]any{strings.Count(diff, "diff --git"), strings.Contains(diff, "+topic\n"), strings.Contains(diff, "+wip\n")}, []any{2, true, true})
	for _, base := range list("mian", "--output=x", "^main", "main..topic") {
		_, err := evidence.MergeBase(t.Context(), f.dir, base)
		f.contains(fmt.Sprint(err), "no branch, tag or commit")
	}
}

func TestAReviewSeesFilesOutsideASparseCheckout(t *testing.T) {
	t.Parallel()
	f := repo(t, `mkdir in out; echo 1 >in/a; echo 1 >out/b`)
	f.user(`git switch -qc topic; echo 2 >>out/b; git commit -qam topic; git sparse-checkout set in`)
	f.contains(f.review("main"), "+++ b/out/b\n", " 1\n+2\n")
}
