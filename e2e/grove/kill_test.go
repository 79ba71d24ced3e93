package grove_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/grove"
)

func TestAKilledConversionLeavesNoFalseCopy(t *testing.T) {
	const notes = 4000 // They take long enough to convert for the kill to come in between.
	w := rig.New(t)
	w.Check(os.Mkdir(w.Path("~/.grove"), 0o700))
	db, err := sql.Open("sqlite", w.Path("~/.grove/grove.db"))
	w.Check(err)
	_, err = db.Exec(w.Read(rig.Repo()+"/grove/testdata/original.sql")+`PRAGMA user_version = 5;
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO knowledge (key, title, body, revision, created_at) SELECT 'n' || i, 'T', 'heron', 1, '' FROM n`, notes)
	w.Check(err)
	w.Check(db.Close())
	others := func() (names []string) { // than the database and its locks and logs
		entries, err := os.ReadDir(w.Path("~/.grove"))
		w.Check(err)
		for _, entry := range entries {
			if ending := filepath.Ext(entry.Name()); ending != ".lock" && !strings.HasPrefix(ending, ".db") {
				names = append(names, entry.Name())
			}
		}
		return names
	}
	isUnfinished := func(name string) bool { return filepath.Ext(name) != ".bak" }

	first := w.Command("grove", "status")
	w.Check(first.Start())
	w.Until("the copying to begin", func() bool { return len(others()) > 0 })
	w.Check(first.Process.Kill())
	_ = first.Wait() // It was killed.
	// On a busy machine the signal may come only after a copy is finished, and that one rightly stays.
	finished := len(slices.DeleteFunc(others(), isUnfinished))

	if found := shell[grove.Hits](w, "search", "heron").Total; found != notes {
		t.Errorf("%d notes are left", found)
	}
	if left := others(); len(left) == 0 || len(left) > finished+1 || slices.ContainsFunc(left, isUnfinished) {
		t.Errorf("beside the database: %v", left)
	}
}

func TestTheNextScanClearsUpAfterAKilledOne(t *testing.T) {
	w := slowWorld(t, "600")
	scan := w.Command("grove", "scan", "tiny", "--max-seconds", "600")
	w.Check(scan.Start())
	w.Until("the scan to reach git", func() bool { return len(w.Pids("sleep 600")) > 0 })
	w.Check(scan.Process.Kill())
	_ = scan.Wait() // It was killed.
	w.Check(os.Remove(w.Path("~/slow/git")))
	found := shell[grove.ScanResult](w, "scan", "tiny").Unchecked
	if left := w.Run("find", w.Path("~/.grove"), "-mindepth", "1", "-type", "d"); left != "" || found["declared_untested"] != 2 {
		t.Errorf("it found %v, and left these folders: %s", found, left)
	}
}
