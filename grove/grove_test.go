package grove_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"agent-intercom/grove"
)

var all = grove.Paging{Limit: grove.MaxLimit}

// testStore is a store with one project, "p".
type testStore struct {
	*grove.Store
	t    *testing.T
	root string
}

// must is for calls that a test expects to succeed. A panic names the line as well as t.Fatal would.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// code is that of a call's failure, or "".
func code[T any](value T, err error) grove.Code {
	if failure := grove.Wrap(value, err).Error; failure != nil {
		return failure.Code
	}
	return ""
}

func each[T, U any](items []T, pick func(T) U) []U {
	var picked []U
	for _, item := range items {
		picked = append(picked, pick(item))
	}
	return picked
}

func open(t *testing.T, home string) *grove.Store {
	t.Helper()
	store := must(grove.Open(t.Context(), home))
	t.Cleanup(func() { store.Close() })
	return store
}

func newTestStore(t *testing.T) testStore {
	t.Helper()
	w := testStore{Store: open(t, t.TempDir()), t: t}
	w.root = must(w.CreateProject(t.Context(), "p", t.TempDir(), nil)).RootPath
	return w
}

// newTiny is a testStore whose project is a copy of the sample.
func newTiny(t *testing.T) testStore {
	t.Helper()
	w := newTestStore(t)
	check(os.CopyFS(w.root, os.DirFS("../fixtures/tiny")))
	return w
}

func (w testStore) write(name, text string) (path string) {
	path = filepath.Join(w.root, name)
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (w testStore) scan() grove.ScanResult {
	return must(w.Scan(w.t.Context(), "p", grove.ScanOptions{}))
}

// scanUntilCached scans until the files are old enough for their stamps to be trusted.
func (w testStore) scanUntilCached() {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if result := w.scan(); result.FilesUnchanged == result.FilesRead {
			return
		}
	}
	w.t.Fatal("every scan reads files again")
}

func (w testStore) findings(kind string) []grove.Finding {
	return must(w.Gaps(w.t.Context(), "p", grove.GapFilter{Kind: kind}, all)).Items
}

// places gives the findings of a kind as "ID:LINE".
func (w testStore) places(kind string) []string {
	return each(w.findings(kind), func(f grove.Finding) string { return fmt.Sprintf("%d:%d", f.ID, f.Evidence.SourceLine) })
}

func (w testStore) items(filter grove.BlueprintFilter) []grove.Item {
	return must(w.Blueprint(w.t.Context(), "p", filter, all)).Items
}

func (w testStore) ingest(path string) grove.Ingested {
	return must(w.IngestMap(w.t.Context(), "p", path, ""))
}

func (w testStore) note(project, key, title, body string) grove.Note {
	return must(w.WriteNote(w.t.Context(), grove.Draft{Project: project, Key: key, Title: title, Body: body}))
}

func (w testStore) work(title, plan string) grove.WorkItem {
	return must(w.CreateWork(w.t.Context(), grove.NewWork{Project: "p", Title: title, Plan: plan}))
}
