package gaps_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/expect"
)

type tree map[string]string

func (files tree) scan(tb testing.TB) []scan.File {
	tb.Helper()
	root := tb.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	result, err := scan.Project(tb.Context(), root, scan.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return result.Files
}

func (files tree) with(name, text string) tree {
	changed := maps.Clone(files)
	changed[name] = text
	return changed
}

func pointers(files []scan.File) (all []*scan.File) {
	for i := range files {
		all = append(all, &files[i])
	}
	return all
}

func index(files []scan.File) *gaps.Project { return gaps.Index(pointers(files)) }

func find(files []scan.File) ([]gaps.Finding, gaps.Notes) {
	return index(files).Findings(func(string) bool { return false })
}

// sentences returns the findings about sentences.
func (files tree) sentences(t *testing.T) []gaps.Finding {
	t.Helper()
	findings, _ := find(files.scan(t))
	return slices.DeleteFunc(findings, func(f gaps.Finding) bool { return f.Kind != gaps.DeclaredUntested })
}

// card returns that of the sentence that has text, and checks that it is the same after Save and Restore.
func (files tree) card(t *testing.T, text string) gaps.Card {
	t.Helper()
	project := index(files.scan(t))
	findings, _ := project.Findings(func(string) bool { return false })
	at := slices.IndexFunc(findings, func(f gaps.Finding) bool { return strings.Contains(f.Subject, text) })
	if at < 0 {
		t.Fatalf("%q has no card", text)
	}
	lines := func(path string) []string { return strings.Split(files[path], "\n") }
	card := project.Card(findings[at], lines)

	saved, err := project.Save(findings)
	if err != nil {
		t.Fatal(err)
	}
	restored, findings, err := gaps.Restore(saved, pointers(files.scan(t)))
	if err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, "the card of the restored project", restored.Card(findings[at], lines), card)
	return card
}

var shop = tree{
	"shop/users.py":   "def create_user(name): ...\ndef delete_user(name): ...\ndef greet(user): return 'hello ' + user.name\n",
	"shop/orders.py":  "def refund_order(order): ...\ndef ship(order, dry_run=False, max_weight=9): ...\n",
	"tests/test_a.py": "def test_create_user_by_name():\n    create_user('x')\ndef test_two():\n    refund_order(cancelled_order)\n    ship(o, dry_run=True)\n    main('-w')\n",
}

func TestACard(t *testing.T) {
	got := shop.with("README.md", "# Shop\n\n## Orders\n\nIt has limits. `max_weight` and `maxParcels` stop a cancelled order.\n").card(t, "stop")
	want := gaps.Card{
		At: "README.md:5", Heading: "Shop > Orders", Before: "It has limits.", Text: "max_weight and maxParcels stop a cancelled order.",
		Tests:    []gaps.CardTest{{Test: "tests/test_a.py:3 test_two", Lines: []string{"refund_order(cancelled_order)"}}},
		InNoTest: "max_weight maxParcels stop", NotInCode: "maxParcels",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHowACardFindsItsTest(t *testing.T) {
	files := shop.with("tests/test_b.py", "CASES = ['gift_wrap']\n@rows('express')\ndef test_rows(row):\n    assert run(row)\ndef test_stops_early(): pass\n")
	for why, c := range map[string]struct{ readme, want string }{
		"by its body":                      {"It stops cancelled orders.", "tests/test_a.py:3"},
		"by another spelling":              {"`--dry-run` stops early.", "tests/test_a.py:3"},
		"by the short option":              {"`--weigh` stops early.\n\n    -w, --weigh", "tests/test_a.py:3"},
		"by the heading":                   {"## Refunds\n\nIt stops early.", "tests/test_a.py:3"},
		"by the topic of the paragraph":    {"`dry_run` is safe. It is quick too. It stops early.", "tests/test_a.py:3"},
		"by the sample that it leads into": {"This stops early:\n\n    create_user('x')", "tests/test_a.py:1"},
		"by a decorator":                   {"It stops express parcels.", "tests/test_b.py:3"},
		"in a table outside any test":      {"It stops to wrap gifts.", "tests/test_b.py:1"},
	} {
		tests := files.with("README.md", c.readme).card(t, "stops").Tests
		if len(tests) == 0 || strings.Fields(tests[0].Test)[0] != c.want || len(tests[0].Lines) == 0 {
			t.Errorf("%s: got %+v, want %s", why, tests, c.want)
		}
	}
}

func TestNearlyEverySentenceIsAFindingAndTheLikeliestComeFirst(t *testing.T) {
	readme := "# Shop\n\n- We love the robots.\n- Creates a user by name.\n- Backups are encrypted.\n- `max_weight` limits a parcel.\n"
	var got []int
	for _, f := range shop.with("README.md", readme).with("CHANGELOG.md", "It now ships parcels.\n").sentences(t) {
		got = append(got, f.Evidence.SourceLine)
	}
	if want := []int{6, 5, 4, 3}; !slices.Equal(got, want) {
		t.Errorf("the lines are %v, want %v", got, want)
	}
}

func TestUpkeepAndTranslationsComeLast(t *testing.T) {
	const claim = "`max_weight` must never be passed.\n"
	files := shop.with("README.md", "# Shop\n\n## Licensing\n\n"+claim+"\n## Thank you\n\n"+claim+"\n## Why\n\nWe love the robots.\n")
	for _, name := range []string{"docs/RELEASE-CHECKLIST.md", "docs/packaging/README.md", "CONTRIBUTING.md", "docs/zh-CN/a.md"} {
		files[name] = claim
	}
	if got := files.sentences(t); len(got) != 7 || !strings.Contains(got[0].Subject, "robots") {
		t.Errorf("got %+v", got)
	}
}

func TestWhatMentionsAModule(t *testing.T) {
	files := tree{"a/util.py": "def squash(): ...\n", "b.py": "import util\n", "c.py": "import util\n"}
	for text, want := range map[string]int{
		"A util is a thing.":           1,
		"It is all in `a/util.py`.":    0,
		"## Utils":                     0,
		"Commits are always squashed.": 0,
	} {
		if _, notes := find(files.with("README.md", "# Shop\n\n"+text+"\n").scan(t)); notes.UndocumentedCandidates != want {
			t.Errorf("%q leaves %d modules undocumented, want %d", text, notes.UndocumentedCandidates, want)
		}
	}
}

func TestABenchmarkMakesNoFindings(t *testing.T) {
	files := tree{"benchmark/README.md": "It never deletes a user.\n", "benchmark/plot.py": "def draw(): ...\n"}
	if got, _ := find(files.scan(t)); len(got) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestATranslationCountsOnlyWithoutItsOriginal(t *testing.T) {
	french := shop.with("README.fr.md", "Les sauvegardes sont chiffrées chaque nuit.\n")
	if len(french.sentences(t)) != 1 || len(french.with("README.md", "# Shop\n").sentences(t)) != 0 {
		t.Error("want findings from README.fr.md alone, and none beside README.md")
	}
}

func TestAModuleIsDocumentedByWhatItDoes(t *testing.T) {
	findings, _ := find(tree{
		"README.md":          "# Tiny\n\n- Adds two integers.\n- Greets a user by name.\n",
		"CHANGELOG.md":       "# Changes\n\n- The telemetry is sent nightly.\n",
		"src/calc.py":        "def add(a, b): return a + b\n",
		"src/greet.py":       "def greet(name): return 'Hello ' + name\n",
		"src/telemetry.py":   "def upload(): ...\n",
		"examples/rocket.py": "def launch(): ...\n",
		"tests/test_calc.py": "def test_add_two_integers(): assert add(1, 2) == 3\n",
	}.scan(t))
	var got []string
	for _, f := range findings {
		got = append(got, f.Subject)
	}
	want := []string{
		`"Greets a user by name." (README.md:4)`, `"Adds two integers." (README.md:3)`, "src/telemetry.py",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUndocumentedModulesAreCappedShallowestFirst(t *testing.T) {
	files := tree{"zebra.go": "package a\nfunc Gallop() {}\n"}
	for i := range 30 {
		files[fmt.Sprintf("a/wheel%d.go", i)] = "package a\nfunc Spin() {}\n"
	}
	findings, notes := find(files.scan(t))
	if len(findings) != 25 || findings[0].Evidence.Paths[0] != "zebra.go" || notes.UndocumentedCandidates != 31 ||
		notes.UndocumentedOmitted != 6 || len(notes.OmittedKeys) != 6 {
		t.Errorf("%d findings, first %v, notes %+v", len(findings), findings[0].Evidence.Paths, notes)
	}
}

func TestKeysSurviveEditsAroundAClaim(t *testing.T) {
	keys := func(readme string) (keys []string) {
		for _, f := range shop.with("README.md", readme).sentences(t) {
			if strings.Contains(f.Subject, "Deletes") {
				keys = append(keys, f.Key)
			}
		}
		return keys
	}
	before := keys("Deletes a user by name.\n")
	after := keys("# Shop\n\nCreates a user by name.\n\n* **Deletes** a user\n  by name!\n* Deletes a user by name.\n")
	if len(before) != 1 || len(before[0]) != 12 || !slices.Equal(after, []string{before[0], before[0] + "#2"}) {
		t.Errorf("keys %v became %v", before, after)
	}
	ten, five := keys("Deletes a user after 10 days.\n"), keys("Deletes a user after 5 days.\n")
	if slices.Equal(ten, five) {
		t.Errorf("different claims share the key %v", ten)
	}
}

func TestAMapAddsFindingsAndDocumentsModules(t *testing.T) {
	_, chart := scan.Map("/m/MAP.md", []byte("# Map\n\n- Users live in one table (documented)\n- Orders ship in one batch (untested)\n"))
	findings, _ := find(append(shop.scan(t), chart))
	if len(findings) != 1 || findings[0].Subject != `"Orders ship in one batch (untested)" (/m/MAP.md:4)` {
		t.Errorf("got %+v", findings)
	}
}

// BenchmarkFind reports the time for each claim, which must stay level as claims and tests grow together.
// All of them share two words, the worst case for an index.
func BenchmarkFind(b *testing.B) {
	word := func(i int) string { return fmt.Sprintf("q%c%c%cx", 'a'+i%26, 'a'+i/26%26, 'a'+i/676%26) }
	for _, size := range []int{1000, 4000, 16000} {
		doc, tests := scan.File{Path: "README.md", Role: scan.RoleDoc}, scan.File{Path: "a_test.go", Role: scan.RoleTest}
		for i := range size {
			doc.Items = append(doc.Items, scan.Item{Kind: scan.KindSentence, Class: scan.ClassBehaviour, Name: "Server request " + word(i) + " " + word(i*7)})
			tests.Items = append(tests.Items, scan.Item{Kind: scan.KindTest, Name: "server request", Words: word(i * 3), Digest: 1})
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				find([]scan.File{doc, tests})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/claim")
		})
	}
}
