package tree

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAnUnreadChangeStopsAnEditOnce(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.join("a"), w.join("b"), w.join("c")
	b.read("f")
	w.expect("the first edit", a.edit("f"), "")
	w.expect("one's own change", a.edit("f"), "")
	w.expect("after a read that came too early", b.edit("f"), "change by a")
	w.expect("the second try", b.edit("f"), "")
	w.expect("the first writer", a.edit("f"), "change by b")
	c.read("f")
	w.expect("after a read", c.edit("f"), "")
	w.expect("a further change", b.edit("f"), "change by c")
}

func TestWhatNoLongerStopsAnEdit(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.join("a"), w.join("b"), w.join("c")
	a.edit("old")
	w.ahead += Recent
	w.expect("an old change", b.edit("old"), "")

	a.edit("shared")
	c.read("shared")
	c.edit("shared")
	c.edit("left")
	w.check(c.alive.Close())
	w.expect("the change of a session that has ended", b.edit("left"), "")
	w.expect("a live session's change under that", b.edit("shared"), "change by a")

	failed := w.editCall("failed")
	w.check(a.Before(failed))
	a.Failed(failed)
	w.expect("a failed edit", b.edit("failed"), "")

	w.write("same", "text")
	idle := w.editCall("same")
	w.check(a.Before(idle))
	w.check(a.After(idle))
	w.expect("an edit that changed nothing", b.edit("same"), "")

	w.check(a.Before(w.editCall("denied")))
	w.check(a.EndTurn())
	w.expect("an edit that the user denied", b.edit("denied"), "")
}

func TestAFileIsKnownByItsRealPath(t *testing.T) {
	w := newWorld(t)
	w.write("deep/er/x", "")
	w.check(os.Symlink("deep/er", w.file("folder")))
	w.check(os.Symlink("deep/f", w.file("link")))
	w.join("a").edit("link") // Its target is not there yet.
	for _, name := range []string{"deep/f", "link", "./deep//f", "folder/../f"} {
		w.expect(name, w.join(digest(name)).edit(name), "change by a")
	}
}

func TestOfSimultaneousEditsOneRuns(t *testing.T) {
	w := newWorld(t)
	var allowed atomic.Int64
	var racing sync.WaitGroup
	for _, id := range []string{"a", "b", "c", "d", "e", "f"} {
		p := w.join(id)
		racing.Go(func() {
			if p.Before(w.editCall("f")) == nil {
				allowed.Add(1)
			}
		})
	}
	racing.Wait()
	w.expect("edits let go", allowed.Load(), 1)
}

func TestAHookThatRunsTwiceAnswersAlike(t *testing.T) {
	w := newWorld(t)
	a, b := w.join("a"), w.join("b")
	a.edit("f")
	a.edit("g")
	call := w.editCall("new", "f", "g")
	for range 2 {
		w.expect("the refusal", culprit(b.Before(call)), "change by a")
	}
	w.expect("a file of the refused call", a.edit("new"), "")
	w.expect("the second try", culprit(b.Before(w.editCall("f", "g"))), "")
}

func TestAnEditThatWaitedAtADialogIsToldOfAnother(t *testing.T) {
	w := newWorld(t)
	a, b := w.join("a"), w.join("b")
	slow := w.editCall("f")
	w.check(a.Before(slow))
	w.expect("an edit in the meantime", b.edit("f"), "change by a")
	w.expect("its second try", b.edit("f"), "")
	w.write("f", "late")
	w.expect("the late edit", culprit(a.After(slow)), "change by b")
	w.expect("the overwritten session", b.edit("f"), "change by a")
}

func TestAReadCountsFromItsStart(t *testing.T) {
	w := newWorld(t)
	a, b := w.join("a"), w.join("b")
	read := Call{ID: "r", Reads: []string{w.file("f")}}
	w.check(b.Before(read))
	a.edit("f")
	w.check(b.After(read))
	w.expect("the edit", b.edit("f"), "change by a")
}

func TestDoing(t *testing.T) {
	w := newWorld(t)
	a := w.join("a")
	for _, name := range []string{"1", "2", "src/3", "4", "2"} {
		a.edit(name)
	}
	a.read("5")
	w.check(a.Before(Call{ID: "s", Tool: "shell"}))
	w.expect("in a call", DoingOf(a.box, w.project), Doing{Tool: "shell", Files: []string{"2", "4", "src/3", "5"}})
	w.check(a.EndTurn())
	w.expect("the tool after the turn", DoingOf(a.box, w.project).Tool, "")
}

func TestPruneKeepsOnlyWhatCounts(t *testing.T) {
	w := newWorld(t)
	a, gone := w.join("a"), w.join("gone")
	a.edit("old")
	a.edit("new")
	a.claim("kept")
	gone.claim("lost")
	w.check(gone.alive.Close())
	longAgo := time.Now().Add(-2 * Recent)
	w.check(os.Chtimes(string(w.touchesOf(w.file("old"))), longAgo, longAgo))
	w.check(w.Prune())
	w.expect("the old record is there", exists(string(w.touchesOf(w.file("old")))), false)
	w.expect("the recent change", w.join("b").edit("new"), "change by a")
	rows, err := w.readRows(everyLine)
	w.check(err)
	w.expect("rows", len(rows), 1)
}

func TestARecorderGetsEachEditWithItsContents(t *testing.T) {
	w := newWorld(t)
	a, dir := w.join("a"), t.TempDir()
	w.write("in/f", "start")
	early := w.editCall("in/early")
	w.check(a.Before(early))
	recording, err := w.Record(w.file("in"), dir)
	w.check(err)
	w.write("in/early", "early")
	w.check(a.After(early))
	a.edit("outside")

	first, second := w.editCall("in/f"), w.editCall("in/f")
	w.check(a.Before(first))
	w.check(a.Before(second))
	w.write("in/f", "first")
	w.check(a.After(first))
	w.write("in/f", "second")
	w.check(a.After(second))
	w.check(a.After(second))
	w.check(a.Before(w.editCall("in/denied")))
	w.check(recording.Close())
	a.edit("in/late")

	edits, err := Edits(dir, time.Time{}, time.Time{})
	w.check(err)
	var got []any
	for _, edit := range edits {
		before, _ := os.ReadFile(edit.Before.Copy)
		after, _ := os.ReadFile(edit.After.Copy)
		got = append(got, []any{edit.By.ID, RelativeTo(w.project)(edit.Path), edit.Before.Known, string(before), string(after)})
	}
	w.expect("edits", got, "[[a in/early false  early] [a in/f true start first] [a in/f true first second]]")
}
