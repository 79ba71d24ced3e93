package grove_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/expect"
)

const greetTest = "from tiny.greet import greet\n\ndef test_greets_a_user_by_name():\n    assert greet('Ada')\n"

func delta(result grove.ScanResult) string {
	id := func(b grove.Brief) int64 { return b.ID }
	d := result.Delta
	return fmt.Sprintf("+%d%v -%d%v", d.Added, each(d.AddedFindings, id), d.Resolved, each(d.ResolvedFindings, id))
}

func TestAFindingKeepsItsIDThroughItsLife(t *testing.T) {
	w := newTiny(t)
	expect.Equal(t, "first scan", delta(w.scan()), "+2[1 2] -0[]")
	first := w.findings("")[0]

	const readme = "# Tiny\n\n## Behaviours\n\n- Encrypts every backup archive.\n- Adds two integers.\n"
	w.write("README.md", readme+"- Greets a user by name.\n")
	expect.Equal(t, "a new claim", delta(w.scan()), "+1[3] -0[]")
	expect.Equal(t, "the line has moved", w.places(gaps.DeclaredUntested), []string{"3:5", "1:7", "2:6"})
	moved := w.findings(gaps.DeclaredUntested)[1]
	expect.Equal(t, "key and age", moved.Key+moved.CreatedAt, first.Key+first.CreatedAt)

	w.write("tests/test_greet.py", greetTest)
	expect.Equal(t, "a test's title resolves nothing", delta(w.scan()), "+0[] -0[]")
	w.write("README.md", readme)
	expect.Equal(t, "the sentence has gone, so its module is in question", delta(w.scan()), "+1[4] -1[1]")
	w.write("README.md", readme+"- Greets a user by name.\n")
	expect.Equal(t, "it is back", delta(w.scan()), "+1[1] -1[4]")
}

func TestACapResolvesNothing(t *testing.T) {
	w := newTiny(t)
	check(os.Remove(filepath.Join(w.root, "README.md")))
	w.write("docs/deep/down/guide.md", "# Guide\n\nAdds two integers. Greets a user by name.\n")
	w.scan()
	before := w.places(gaps.DeclaredUntested)

	capped := must(w.Scan(t.Context(), "p", grove.ScanOptions{MaxFiles: new(3)}))
	expect.Equal(t, "caps", capped.Caps, grove.Caps{MaxFiles: 3, MaxSeconds: 8, Hit: []string{"max_files"}})
	expect.Equal(t, "what it kept", capped.Items, grove.Counts{"declared": 0, "actual": 4, "tests": 2})
	expect.Equal(t, "resolved", capped.Delta.Resolved, 0)
	expect.Equal(t, "listed", w.places(gaps.DeclaredUntested), nil)
	project := must(w.Project(t.Context(), "p"))
	if !slices.Equal(project.CapsHit, capped.Caps.Hit) || len(project.CapWarnings) != 1 || !strings.Contains(project.CapWarnings[0], "max_files=3") {
		t.Errorf("the project says %v, %v", project.CapsHit, project.CapWarnings)
	}

	expect.Equal(t, "added by a whole scan", w.scan().Delta.Added, 0)
	expect.Equal(t, "listed again", w.places(gaps.DeclaredUntested), before)
	late := must(w.Scan(t.Context(), "p", grove.ScanOptions{MaxSeconds: new(1e-12), Fresh: true}))
	expect.Equal(t, "out of time", late.Caps.Hit, []string{"max_seconds"})
}

func TestAModulePushedPastTheCapIsNotResolved(t *testing.T) {
	w := newTestStore(t)
	w.write("README.md", "# Birds\n")
	module := func(dir string, i int) string {
		name := fmt.Sprintf("heron%c%c", 'a'+i, 'z'-i)
		return w.write(dir+name+".py", "def "+name+"_flies():\n    pass\n")
	}
	for i := range gaps.UndocumentedCap {
		module("deep/", i)
	}
	expect.Equal(t, "listed", w.scan().Unchecked[gaps.ActualUndocumented], gaps.UndocumentedCap)
	module("", gaps.UndocumentedCap)
	expect.Equal(t, "a shallower module", delta(w.scan()), "+1[26] -0[]")
	module("deep/deeper/", 0)
	check(os.Remove(module("", gaps.UndocumentedCap)))
	expect.Equal(t, "it has gone", delta(w.scan()), "+0[] -1[26]")
}

func TestARescanReadsOnlyWhatChanged(t *testing.T) {
	w := newTiny(t)
	w.scanUntilCached()
	before := w.items(grove.BlueprintFilter{})
	w.write("tests/test_greet.py", greetTest)
	result := w.scan()
	expect.Equal(t, "read, unchanged", []int{result.FilesRead, result.FilesUnchanged}, []int{5, 4})
	expect.Equal(t, "the other files' items", w.items(grove.BlueprintFilter{})[:len(before)], before)
	expect.Equal(t, "unchanged with Fresh", must(w.Scan(t.Context(), "p", grove.ScanOptions{Fresh: true})).FilesUnchanged, 0)
}

func TestRescansGiveWhatAFirstScanGives(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	pick := func(choices string) string {
		words := strings.Fields(choices)
		return words[random.IntN(len(words))]
	}
	view := func(w testStore) []string {
		findings := each(w.findings(""), func(f grove.Finding) string { return fmt.Sprint(f.Key, f.Summary, f.Evidence.NearestTest) })
		return slices.Concat(slices.Sorted(slices.Values(findings)),
			each(w.items(grove.BlueprintFilter{}), func(i grove.Item) string { return i.Layer + i.SourcePath + i.Title }))
	}
	w := newTestStore(t)
	for round := range 25 {
		verb, noun, name := pick("encrypts parses renders uploads"), pick("invoice ledger avatar"), pick("a b c")
		files := [][2]string{
			{"docs/" + name + ".md", fmt.Sprintf("It %s each %s.\n", verb, noun)},
			{name + ".py", fmt.Sprintf("def %s_%s(): pass\n", verb, noun)},
			{"test_" + name + ".py", fmt.Sprintf("def test_%s_%s(): run()\n", verb, noun)},
		}
		file := files[random.IntN(len(files))]
		if path := w.write(file[0], file[1]); random.IntN(4) == 0 {
			check(os.Remove(path))
		}
		w.scanUntilCached()
		fresh := newTestStore(t)
		must(fresh.MoveProject(t.Context(), "p", w.root))
		fresh.scan()
		expect.Equal(t, fmt.Sprint("round ", round), view(w), view(fresh))
	}
}

func TestExcludePatternsStayWithTheProject(t *testing.T) {
	w := newTiny(t)
	must(w.Scan(t.Context(), "p", grove.ScanOptions{Exclude: []string{"tests/"}}))
	result := w.scan()
	expect.Equal(t, "skipped", result.Skipped, []scan.Skip{{Path: "tests/", Reason: "excluded"}})
	expect.Equal(t, "tests", result.Items["tests"], 0)
	expect.Equal(t, "bad pattern", code(w.Scan(t.Context(), "p", grove.ScanOptions{Exclude: []string{"[a"}})), grove.Invalid)
	expect.Equal(t, "tests, once cleared", must(w.Scan(t.Context(), "p", grove.ScanOptions{Exclude: []string{}})).Items["tests"], 2)
}

func TestAFailedScanChangesNothing(t *testing.T) {
	w := newTiny(t)
	w.scan()
	before := must(w.Project(t.Context(), "p"))
	w.write("tests/test_greet.py", greetTest)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect.Equal(t, "cancelled", code(w.Scan(ctx, "p", grove.ScanOptions{})), grove.IO)
	check(os.RemoveAll(w.root))
	expect.Equal(t, "root gone", code(w.Scan(t.Context(), "p", grove.ScanOptions{})), grove.IO)
	expect.Equal(t, "project", must(w.Project(t.Context(), "p")), before)
}

func TestAScanRefusesToHoldItsOwnStore(t *testing.T) {
	root := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	check(os.Symlink(root, link))
	store := open(t, filepath.Join(link, "data", "grove"))
	must(store.CreateProject(t.Context(), "p", root, nil))
	expect.Equal(t, "scan", code(store.Scan(t.Context(), "p", grove.ScanOptions{})), grove.Invalid)
}

func TestAScanReplacesWhatItCannotTrust(t *testing.T) {
	w := newTiny(t)
	w.scanUntilCached()
	db := must(sql.Open("sqlite", must(w.Status(t.Context())).DBPath))
	defer db.Close()
	must(db.Exec("UPDATE projects SET scanned_by = '0.0.1'"))
	expect.Equal(t, "files trusted from another release", w.scan().FilesUnchanged, 0)

	must(db.Exec("UPDATE source_contents SET data = x'ff'"))
	expect.Equal(t, "damaged", code(w.Blueprint(t.Context(), "p", grove.BlueprintFilter{}, all)), grove.IO)
	must(w.Scan(t.Context(), "p", grove.ScanOptions{Fresh: true}))
	expect.Equal(t, "mended", len(w.items(grove.BlueprintFilter{})), 10)
}
