package evidence_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"agent-intercom/executor/evidence"
)

func TestRemoveFreesWhatNoTaskNeeds(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	kilobytes := func() int {
		n, err := strconv.Atoi(strings.Fields(f.sh(f.store.Dir, `du -sk .`))[0])
		f.check(err)
		return n
	}
	f.begin(evidence.Options{})
	f.worker(`head -c 2000000 /dev/urandom >bulk`)
	f.undo()
	first := f.id
	f.begin(evidence.Options{})
	f.worker(`echo 2 >a`)
	f.equal(f.sh(f.store.Dir, `find . '(' -name history -o -name kept ')' -perm 700 -prune -o '(' -perm -004 -o -perm -040 ')' -print`), "")

	full := kilobytes()
	f.check(f.store.Remove(t.Context(), first, "unknown", "../x"))
	f.equal(full-kilobytes() > 1900, true)
	_, err := f.store.Open(first)
	f.equal(errors.Is(err, evidence.ErrUnknown), true)
	f.undo()
	f.equal(f.user(`cat a`), "1\n")

	f.check(f.store.Remove(t.Context(), f.id))
	f.equal(f.sh(f.store.Dir, `find . -type f ! -name '*.lock'`), "")
}

func TestUnappliedWorkIsNotRemoved(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	f.isolate(evidence.Options{})
	f.sh(f.task.Cwd(), `echo 2 >a; mkdir -m 500 cache`) // never recorded, as if the job had been killed
	f.equal(errors.Is(f.store.Remove(t.Context(), f.id), evidence.ErrUnapplied), true)
	f.apply()
	f.check(f.store.Remove(t.Context(), f.id))
	f.equal(f.user(`cat a; ls "$BASE/worktrees"`), "2\n")
}

func TestTasksRunBesidePruning(t *testing.T) {
	t.Parallel()
	f := repo(t, `echo 1 >a`)
	var group errgroup.Group
	var tree sync.Mutex // which the caller of Apply must hold
	for i := range 8 {
		group.Go(func() error {
			id, ctx := strconv.Itoa(i), t.Context()
			task, err := f.store.Begin(ctx, id, evidence.Options{Cwd: f.dir, Worktree: f.base + "/" + id})
			if err != nil {
				return err
			}
			if err := os.WriteFile(task.Cwd()+"/"+id, []byte(id), 0o644); err != nil {
				return err
			}
			tree.Lock()
			_, err = task.Apply(ctx, evidence.ApplyOptions{})
			tree.Unlock()
			return errors.Join(err, f.store.Remove(ctx, id))
		})
	}
	f.check(group.Wait())
	f.equal(f.user(`cat [0-9]`), "01234567")
}

func TestBeginRefuses(t *testing.T) {
	t.Parallel()
	f := folder(t, `touch bulk`)
	f.begin(evidence.Options{})
	refusal := func(id string, options evidence.Options) string {
		options.Cwd = f.dir
		_, err := f.store.Begin(t.Context(), id, options)
		return fmt.Sprint(err)
	}
	f.contains(refusal(f.id, evidence.Options{}), "taken")
	f.contains(refusal("a/../b", evidence.Options{}), "letters")
	f.contains(refusal("new", evidence.Options{Worktree: f.dir + "/w"}), "outside")
	f.contains(refusal("new", evidence.Options{Worktree: f.base}), "exists")
	for i := range 33 {
		name := f.dir + "/" + strconv.Itoa(i)
		f.check(errors.Join(os.WriteFile(name, nil, 0o644), os.Truncate(name, 256<<20)))
	}
	f.contains(refusal("new", evidence.Options{}), "8 GiB", ".gitignore")
}
