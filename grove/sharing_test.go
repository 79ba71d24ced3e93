package grove_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/internal/expect"
)

func (w testStore) set(id int64, status string, by grove.Caller) grove.Code {
	return code(w.UpdateWork(w.t.Context(), grove.WorkChange{ID: id, Status: &status, By: by}))
}

func TestAnItemHasOneHolder(t *testing.T) {
	w := newTestStore(t)
	server := open(t, must(w.Status(t.Context())).DataDir)
	// Two programs may give the same name.
	ada, twin := grove.Caller{Name: "ada", Lock: must(server.ProcessLock())}, grove.Caller{Name: "ada", Lock: must(w.ProcessLock())}
	bo := grove.Caller{Name: "bo"}
	id := w.work("T", "").ID
	update := func(c grove.WorkChange) grove.Code { c.ID, c.By = id, bo; return code(w.UpdateWork(t.Context(), c)) }

	expect.Equal(t, "taking", []grove.Code{w.set(id, "in_progress", ada), w.set(id, "in_progress", ada), w.set(id, "in_progress", twin), w.set(id, "done", bo)},
		[]grove.Code{"", "", grove.Conflict, grove.Conflict})
	expect.Equal(t, "notes, a note", []grove.Code{update(grove.WorkChange{Notes: new("mine")}), update(grove.WorkChange{Note: "hello"})}, []grove.Code{grove.Conflict, ""})
	expect.Equal(t, "the next", code(w.TakeNextWork(t.Context(), "p", bo, "")), grove.NotFound)

	check(server.Close())
	expect.Equal(t, "gone", must(w.Work(t.Context(), id)).HolderGone, true)
	expect.Equal(t, "taken over", *must(w.TakeNextWork(t.Context(), "p", twin, "")).Holder, "ada")
	expect.Equal(t, "by force", update(grove.WorkChange{Status: new("in_progress"), Force: true}), "")
	expect.Equal(t, "letting go", []grove.Code{w.set(id, "ready", twin), w.set(id, "ready", bo), w.set(id, "in_progress", twin)}, []grove.Code{grove.Conflict, "", ""})
}

func TestTheNextItemFollowsPriorityAndWaits(t *testing.T) {
	w, ada := newTestStore(t), grove.Caller{Name: "ada"}
	create := func(priority int, waitsFor ...int64) grove.Code {
		return code(w.CreateWork(t.Context(), grove.NewWork{Project: "p", Title: "T", Priority: priority, WaitsFor: waitsFor}))
	}
	expect.Equal(t, "created", []grove.Code{create(0), create(0), create(1), create(9, 1), create(0, 5), create(0, 77)}, []grove.Code{"", "", "", "", grove.Invalid, grove.NotFound})
	expect.Equal(t, "a circle", code(w.UpdateWork(t.Context(), grove.WorkChange{ID: 1, WaitsFor: []int64{4}})), grove.Invalid)
	expect.Equal(t, "starting early", w.set(4, "in_progress", ada), grove.Conflict)
	var order []int64
	for range 4 {
		id := must(w.TakeNextWork(t.Context(), "p", ada, "")).ID
		order = append(order, id)
		w.set(id, "done", ada)
	}
	expect.Equal(t, "order", order, []int64{3, 1, 4, 2})
}

func TestAFindingHasOneOpenItem(t *testing.T) {
	w := newTiny(t)
	w.scan()
	byKey := "finding:" + w.findings("")[0].Key
	first, second := w.work("T", "finding:1").ID, w.work("T", "finding:2").ID
	expect.Equal(t, "by its key", code(w.CreateWork(t.Context(), grove.NewWork{Project: "p", Title: byKey})), grove.Conflict)
	expect.Equal(t, "by an update", code(w.UpdateWork(t.Context(), grove.WorkChange{ID: second, Notes: &byKey})), grove.Conflict)
	w.set(first, "done", grove.Caller{})
	w.work("again", byKey)
	expect.Equal(t, "by reopening", w.set(first, "ready", grove.Caller{}), grove.Conflict)
}

func TestAWriteCanNameTheRevisionThatItRead(t *testing.T) {
	w := newTestStore(t)
	id := w.work("T", "").ID
	note := func(revision int) grove.Code {
		return code(w.WriteNote(t.Context(), grove.Draft{Key: "k", Title: "T", Body: "b", IfRevision: &revision}))
	}
	item := func(revision int) grove.Code {
		return code(w.UpdateWork(t.Context(), grove.WorkChange{ID: id, Notes: new("n"), IfRevision: &revision}))
	}
	want := []grove.Code{"", grove.Conflict, ""}
	expect.Equal(t, "note", []grove.Code{note(0), note(0), note(1)}, want)
	expect.Equal(t, "item", []grove.Code{item(1), item(1), item(2)}, want)
}

func TestTheCurrentFolderChoosesTheProject(t *testing.T) {
	w := newTiny(t)
	must(w.CreateProject(t.Context(), "inner", filepath.Join(w.root, "src"), nil))
	linked, link := filepath.Join(t.TempDir(), "linked"), filepath.Join(t.TempDir(), "link")
	check(os.Symlink(w.root, link))
	git := exec.Command("sh", "-c", `git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a && git worktree add -q "$0"`, linked)
	git.Dir, git.Env = w.root, []string{"PATH=" + os.Getenv("PATH")}
	check(git.Run())
	for dir, want := range map[string]string{
		w.root: "p", w.root + "/tests": "p", w.root + "/src/tiny": "inner", link: "p", linked + "/tests": "p", linked + "/src/tiny": "inner", t.TempDir(): "",
	} {
		t.Chdir(dir)
		project, _ := w.Project(t.Context(), "")
		expect.Equal(t, dir, project.Name, want)
		t.Chdir("/")
		project, _ = w.Project(t.Context(), dir)
		expect.Equal(t, "by the path "+dir, project.Name, want)
	}
	_, err := w.CreateProject(t.Context(), "second", link, nil)
	expect.Equal(t, "a second project", grove.Wrap(nil, err).Error.Message, `project "p" already exists for `+w.root+"; use it")
	expect.Equal(t, "a move there", code(w.MoveProject(t.Context(), "inner", w.root)), grove.Invalid)
	t.Chdir(w.root)
	expect.Equal(t, "removal without a name", code(w.RemoveProject(t.Context(), "", true)), grove.Invalid)
}

func TestHowAWorkItemNamesAFinding(t *testing.T) {
	item := newTestStore(t).work("Finding: 1", "finding #2, finding:#3, finding:1, and finding 4 bugs")
	expect.Equal(t, "refs", item.Refs, []string{"finding:1", "finding:2", "finding:3"})
}
