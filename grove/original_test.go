package grove_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/internal/expect"
)

// original makes a database of the original Grove, and leaves it open with its changes still in the write-ahead log.
func original(t *testing.T, version int) (home string, db *sql.DB) {
	t.Helper()
	home = t.TempDir()
	db = must(sql.Open("sqlite", filepath.Join(home, "grove.db")))
	t.Cleanup(func() { db.Close() })
	versions := strings.Split(string(must(os.ReadFile("testdata/original.sql"))), "\n-- Version")
	must(db.Exec(strings.Join(versions[:min(version+1, len(versions))], "\n--") + fmt.Sprint("PRAGMA user_version = ", version)))
	return home, db
}

func text(value *string) string {
	if value == nil {
		return ""
	}
	return *value
}

func TestTheOriginalsDatabasesKeepTheirRecords(t *testing.T) {
	for version := 1; version <= 5; version++ {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			since := func(first int, value string) string {
				if version < first {
					return ""
				}
				return value
			}
			home, _ := original(t, version)
			var openers sync.WaitGroup
			for range 4 {
				openers.Go(func() { check(must(grove.Open(t.Context(), home)).Close()) })
			}
			openers.Wait()
			w := testStore{Store: open(t, home), t: t}

			project := must(w.Project(t.Context(), "7"))
			expect.Equal(t, "project", []string{project.Name, project.RootPath, project.CreatedAt, strings.Join(project.Exclude, " ")},
				[]string{"p", "/old/root", "2026-01-02T03:04:05Z", since(3, "vendor/")})
			note := must(w.Note(t.Context(), "p", "plan", new(1)))
			expect.Equal(t, "note", []any{note.ID, note.Body, note.LatestRevision, text(note.Author)}, []any{int64(11), "egret", 2, since(2, "ada")})
			expect.Equal(t, "search", []string{keys(must(w.Search(t.Context(), "", "retry budget", all))), keys(must(w.Search(t.Context(), "", "egret", all)))},
				[]string{"all: plan", "all: house"})
			item := must(w.Work(t.Context(), 21))
			expect.Equal(t, "work", []string{item.Title, item.Status, item.Plan, item.Notes, text(item.IssueURL), text(item.Author), item.UpdatedAt, item.Refs[0]},
				[]string{"Mend it", "review", "see finding:1", "half done", "https://example.com/1", since(2, "ada"), "2026-02-02T00:00:00Z", "finding:1"})
			expect.Equal(t, "history", must(w.WorkLog(t.Context(), 21)), since(4, "2026-02-02T00:00:00Z ada -> review: ready for eyes\n"))
			expect.Equal(t, "the map's findings", w.places(""), []string{"9:3"})

			expect.Equal(t, "the next revision", w.note("p", "plan", "T", "more").Revision, 3)
			expect.Equal(t, "the next work item", w.work("new", "").ID, 22)
			must(w.MoveProject(t.Context(), "p", "../fixtures/tiny"))
			expect.Equal(t, "a scan", w.scan().Unchecked["declared_untested"], 2)

			backups := must(filepath.Glob(filepath.Join(home, fmt.Sprintf("grove.db.v%d-*.bak", version))))
			if len(backups) != 1 {
				t.Fatalf("copies: %v", backups)
			}
			backup := must(sql.Open("sqlite", backups[0]))
			defer backup.Close()
			var kept [3]int
			check(backup.QueryRow(`SELECT user_version, (SELECT count(*) FROM blueprint_items), (SELECT count(*) FROM knowledge_fts('egret'))
				FROM pragma_user_version`).Scan(&kept[0], &kept[1], &kept[2]))
			expect.Equal(t, "the copy", kept, [3]int{version, 2, 2})
			expect.Equal(t, "its mode", must(os.Stat(backups[0])).Mode(), 0o600)
		})
	}
}

func TestOldWorkItemsKeepTheirClaims(t *testing.T) {
	home, db := original(t, 5)
	must(db.Exec("UPDATE work_items SET notes = 'finding:abcdef000007 finding:8 finding:abcdef000009'"))
	w := testStore{Store: open(t, home), t: t}
	w.root = must(w.MoveProject(t.Context(), "p", newTiny(t).root)).RootPath
	w.write("zebra.py", "def stripes(): pass\n")
	delta := w.scan().Delta
	expect.Equal(t, "added, resolved", []int{delta.Added, delta.Resolved}, []int{3, 0})
	expect.Equal(t, "findings", w.places(""), []string{"9:3", "7:6", "10:5", "8:0"})
	must(w.judge(grove.Verdict{ID: 10, Verdict: grove.NotAClaim}))
	expect.Equal(t, "all are claimed", must(w.Recommend(t.Context(), "p")).Action, "none")

	// The plan names finding 1, which the original had before its last scan.
	w.write("quagga.py", "def graze(): pass\n")
	w.scan()
	expect.Equal(t, "a new finding", must(w.Recommend(t.Context(), "p")).FindingIDs, []int64{11})
	expect.Equal(t, "after another scan", w.places("declared_untested"), []string{"7:6"})
}

func TestOldExcludesAreKeptInAnyForm(t *testing.T) {
	for stored, want := range map[string][]string{
		`["a,b", ""]`: {"a,b"}, "vendor/\r\nold docs/\n": {"vendor/", "old docs/"}, "[ab]*, *.log": {"[ab]*", "*.log"}, "": {}, "null": {},
	} {
		home, db := original(t, 3)
		must(db.Exec("UPDATE projects SET exclude = ?", stored))
		expect.Equal(t, stored, must(open(t, home).Project(t.Context(), "p")).Exclude, want)
	}
}

func TestAnyOldExcludeListCanBeScanned(t *testing.T) {
	home, db := original(t, 3)
	must(db.Exec(`UPDATE projects SET exclude = '["*.py", "!calc.py", "[a"]'`))
	w := testStore{Store: open(t, home), t: t}
	must(w.MoveProject(t.Context(), "p", "../fixtures/tiny"))
	result := w.scan()
	expect.Equal(t, "files, warnings", []int{result.FilesRead, len(result.Warnings)}, []int{2, 1})
}

func TestADatabaseThatCannotBeReadIsLeftAlone(t *testing.T) {
	for version, damage := range map[int]string{6: "", 102: "", 3: "ALTER TABLE work_items DROP COLUMN plan"} {
		home, db := original(t, version)
		must(db.Exec(damage + "; SELECT 1"))
		expect.Equal(t, "open", code(grove.Open(t.Context(), home)), grove.IO)
		var left [2]int
		check(db.QueryRow("SELECT user_version, (SELECT count(*) FROM knowledge_fts('egret')) FROM pragma_user_version").Scan(&left[0], &left[1]))
		expect.Equal(t, "version and notes", left, [2]int{version, 2})
		expect.Equal(t, "copies", must(filepath.Glob(filepath.Join(home, "*.bak"))), nil)
	}
}
