package evidence_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"agent-intercom/executor/evidence"
)

func TestPagesAddUpToTheDiff(t *testing.T) {
	t.Parallel()
	f := folder(t, `echo 1 >small`)
	f.begin(evidence.Options{})
	f.worker(`seq 5000 >lines; yes 日本 | head -15000 | tr -d '\n' >one-line; echo 2 >small; touch empty`)
	f.equal(f.report().Changes[2].Added, 1)
	for _, size := range []int{4001, 20_000, 200_000} {
		var all strings.Builder
		for at := new(evidence.Cursor); at != nil; {
			page, err := f.task.Diff(t.Context(), *at, size)
			f.check(err)
			f.equal(len(page.Text) <= size && utf8.ValidString(page.Text), true)
			all.WriteString(page.Text)
			at = page.Next
		}
		f.equal(all.String(), f.diff())
	}
	_, err := f.task.Diff(t.Context(), evidence.Cursor{File: 4}, 100)
	f.contains(fmt.Sprint(err), "it has 4 files")
}

func TestOverviewSharesItsBudget(t *testing.T) {
	t.Parallel()
	f := folder(t, `echo assert >z_test.go`)
	f.begin(evidence.Options{})
	f.worker(`seq 200000 >big; printf 'caf\351\n' >latin1; : >z_test.go`)
	page, err := f.task.Overview(t.Context(), 3000)
	f.check(err)
	f.contains(page.Text, "+100\n", "more bytes in file 0]", "+caf?\n", "-assert\n")
	f.equal(page.Next.File, 0)

	f.worker(`for i in $(seq 100); do seq $((i * 3)) >f$i; done`)
	for _, size := range []int{0, 50, 400, 3000, 30_000} {
		page, err = f.task.Overview(t.Context(), size)
		f.check(err)
		f.equal(len(page.Text) <= size && page.Next != nil, true)
	}
}

func TestUncommitted(t *testing.T) {
	t.Parallel()
	f := repo(t, `git config core.autocrlf true; git config core.safecrlf false; printf 'a\r\nb\r\n' >crlf; cp crlf touched
		seq 20 >old; echo 1 >gone; echo '*.log' >.gitignore`)
	f.user(`printf 'c\r\n' >>crlf; touch touched x.log; git mv old new; rm gone; echo fresh >untracked`)
	f.begin(evidence.Options{})
	diff, err := f.task.ReviewDiff(t.Context(), "", 10_000)
	f.check(err)
	f.contains(diff, "+c\n", "rename from old\n", "deleted file", "+fresh\n")
	f.lacks(diff, "touched", "x.log", "+a\r")
}
