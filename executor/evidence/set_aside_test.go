package evidence_test

import (
	"errors"
	"strings"
	"testing"

	"agent-intercom/executor/evidence"
)

func TestWorkLeftInAStashOrOnAnotherBranchIsNamed(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.user(`git switch -qc mine; git commit -qm mine --allow-empty; git switch -q main; echo mine >a; git stash -q`)
	f.isolate(evidence.Options{})
	f.worker(`git branch same mine`)
	f.equal(f.report().Empty(), true)
	f.worker(`echo 2 >a; git stash -q`)
	f.equal(f.report().Empty(), false)
	f.equal(errors.Is(f.store.Remove(t.Context(), f.id), evidence.ErrUnapplied), true)
	f.worker(`git switch -qc fix; echo 3 >b; git add b; git commit -qm fix; git switch -q main`)
	f.equal(f.report().SetAside, list("refs/heads/fix", "refs/stash"))
	f.contains(strings.Join(f.apply().Notes, " "), "refs/heads/fix, refs/stash")
	f.worker(`git merge -q fix; git stash pop -q`)
	f.equal([][]string{f.report().SetAside, f.apply().Files}, [][]string{{}, {"a", "b"}})
}
