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

func (files tree) find(t *testing.T) []gaps.Finding {
	t.Helper()
	findings, _ := gaps.Find(files.scan(t))
	return findings
}

var shop = tree{
	"shop/users.py":   "def create_user(name): ...\ndef delete_user(name): ...\ndef greet(user): return 'hello ' + user.name\n",
	"shop/orders.py":  "def refund_order(order): ...\ndef ship(order, dry_run=False, max_weight=9): ...\n",
	"tests/test_a.py": "def test_create_user_by_name():\n    create_user('x')\ndef test_two():\n    refund_order(cancelled_order)\n    ship(o, dry_run=True)\n    main('-w')\n",
}

func TestClaims(t *testing.T) {
	const untested, unseen = gaps.DeclaredUntested, gaps.DeclaredUnseen
	for _, c := range []struct {
		why, text string
		want      []string
	}{
		{"a test's name says it", "Creates a user by name.", nil},
		{"a test's body says it", "Cancelled orders are refunded.", nil},
		{"shared words do not hide the verb", "Deletes a user by name.", []string{untested}},
		{"nor a feature that is not there", "Exports users as signed PDF reports.", []string{untested, unseen}},
		{"nothing is shared", "Backups are encrypted with AES.", []string{untested, unseen}},
		{"a test spells the option another way", "Pass `--dry-run` to see what would leave the warehouse.", nil},
		{"no test spells the option", "Pass `--max-weight` to ship a cancelled order.", []string{untested}},
		{"a test has its short form", "`-w`, `--max-weight`: refund a cancelled order by name.", nil},
		{"a test has its long form", "`-n`, `--dry-run`: ship no order.", nil},
		{"a capital is another option", "`-W` ships a cancelled order.", []string{untested}},
		{"a detail is passed over", "By default an order will not ship if it has no weight.", []string{untested}},
		{"the code has no such option", "Pass `--express` to ship a cancelled order.", []string{untested, unseen}},
		{"the heading is the subject", "## `delete_user(name)`\n\nThe user with that name goes away.", []string{untested}},
		{"nor such a function", "Call `cancelParcel` to refund a cancelled order.", []string{untested, unseen}},
		{"a sample defines it", "Call `cancelParcel` to refund a cancelled order.\n\n    def cancel_parcel(): ...", nil},
		{"a brand is no identifier", "Creates a user by name on GitHub.", nil},
		{"an opinion is no claim", "We think the warehouse robots are great.", nil},
		{"nor is setup", "## Install\n\nThe wheel bundles its native libraries.", nil},
	} {
		t.Run(c.why, func(t *testing.T) {
			var got []string
			for _, f := range shop.with("README.md", "# Shop\n\n"+c.text+"\n").find(t) {
				if f.Item >= 0 {
					got = append(got, f.Kind)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%q gives %v, want %v", c.text, got, c.want)
			}
		})
	}
}

func TestTheLikeliestComeFirst(t *testing.T) {
	got := shop.with("README.md", "# Shop\n\n- Backups are encrypted with AES.\n- `max_weight` limits a parcel.\n").find(t)
	if len(got) < 2 || got[0].Evidence.SourceLine != 4 || got[1].Evidence.SourceLine != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestWithoutTestsAPlainClaimIsUntested(t *testing.T) {
	files := shop.with("README.md", "# Shop\n\nAn order is refunded to the user.\n")
	delete(files, "tests/test_a.py")
	if got := files.find(t); len(got) == 0 || got[0].Kind != gaps.DeclaredUntested {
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
		if _, notes := gaps.Find(files.with("README.md", "# Shop\n\n"+text+"\n").scan(t)); notes.UndocumentedCandidates != want {
			t.Errorf("%q leaves %d modules undocumented, want %d", text, notes.UndocumentedCandidates, want)
		}
	}
}

func TestABenchmarkMakesNoFindings(t *testing.T) {
	files := tree{"benchmark/README.md": "It never deletes a user.\n", "benchmark/plot.py": "def draw(): ...\n"}
	if got := files.find(t); len(got) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestTheProjectsOwnNameProvesNothing(t *testing.T) {
	readme := strings.Repeat("We love `ship` for all that it does.\n", 9) + "`ship` also honours `max_weight`.\n"
	got := shop.with("README.md", readme).find(t)
	if len(got) == 0 || !slices.Equal(got[0].Evidence.UntestedNames, []string{"max_weight"}) {
		t.Errorf("got %+v", got)
	}
}

func TestATranslationCountsOnlyWithoutItsOriginal(t *testing.T) {
	hasClaim := func(f gaps.Finding) bool { return f.Item >= 0 }
	french := shop.with("README.fr.md", "Les sauvegardes sont chiffrées chaque nuit.\n")
	if !slices.ContainsFunc(french.find(t), hasClaim) || slices.ContainsFunc(french.with("README.md", "# Shop\n").find(t), hasClaim) {
		t.Error("want findings from README.fr.md alone, and none beside README.md")
	}
}

func TestEvidence(t *testing.T) {
	got := shop.with("README.md", "# Shop\n\n- Deletes a user by name.\n- Ships an order.\n").find(t)
	want := []gaps.Finding{{
		Key: got[0].Key, Kind: gaps.DeclaredUntested, File: 0, Item: 1,
		Summary: `No test name overlaps this declared statement: "Deletes a user by name." (README.md:3)`,
		Evidence: gaps.Evidence{
			SourcePath: "README.md", SourceLine: 3, Class: "behaviour", ClassReason: "starts with a verb",
			Tokens: []string{"deletes", "user", "name"}, SeenInActual: new(true), ActualTokens: []string{"deletes", "user", "name"},
			NearestTest:   &gaps.Nearest{Name: "test_create_user_by_name", Path: "tests/test_a.py", Line: 1, Shared: []string{"user", "name"}},
			NearestSymbol: &gaps.Nearest{Name: "delete_user", Path: "shop/users.py", Line: 2, Shared: []string{"deletes", "user"}},
		},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAModuleIsDocumentedByWhatItDoes(t *testing.T) {
	findings := tree{
		"README.md":          "# Tiny\n\n- Adds two integers.\n- Greets a user by name.\n",
		"CHANGELOG.md":       "# Changes\n\n- The telemetry is sent nightly.\n",
		"src/calc.py":        "def add(a, b): return a + b\n",
		"src/greet.py":       "def greet(name): return 'Hello ' + name\n",
		"src/telemetry.py":   "def upload(): ...\n",
		"examples/rocket.py": "def launch(): ...\n",
		"tests/test_calc.py": "def test_add_two_integers(): assert add(1, 2) == 3\n",
	}.find(t)
	var got []string
	for _, f := range findings {
		got = append(got, f.Summary)
	}
	want := []string{
		`No test name overlaps this declared statement: "Greets a user by name." (README.md:4)`,
		"Module src/telemetry.py is not mentioned in the declared layer",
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
	findings, notes := gaps.Find(files.scan(t))
	if len(findings) != 25 || findings[0].Evidence.Paths[0] != "zebra.go" || notes.UndocumentedCandidates != 31 ||
		notes.UndocumentedOmitted != 6 || len(notes.OmittedKeys) != 6 {
		t.Errorf("%d findings, first %v, notes %+v", len(findings), findings[0].Evidence.Paths, notes)
	}
}

func TestKeysSurviveEditsAroundAClaim(t *testing.T) {
	keys := func(readme string) (keys []string) {
		for _, f := range shop.with("README.md", readme).find(t) {
			if f.Item >= 0 {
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

func TestLimitsFollowBehaviours(t *testing.T) {
	findings := shop.with("README.md", "# Shop\n## Known issues\nDeletes no user with orders.\n## Use\nGreets a user by name.\n").find(t)
	if len(findings) < 2 || findings[0].Evidence.Class != "behaviour" || !strings.HasPrefix(findings[1].Summary, "[limit] ") {
		t.Errorf("got %+v", findings)
	}
}

func TestAMapAddsFindingsAndDocumentsModules(t *testing.T) {
	_, chart := scan.Map("/m/MAP.md", []byte("# Map\n\n- Users live in one table (documented)\n- Orders ship in one batch (untested)\n"))
	findings, _ := gaps.Find(append(shop.scan(t), chart))
	if len(findings) != 1 || findings[0].Summary != `Map marks this as untested: "Orders ship in one batch (untested)" (/m/MAP.md:4)` {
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
			tests.Items = append(tests.Items, scan.Item{Kind: scan.KindTest, Name: "server request", Words: word(i * 3)})
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				gaps.Find([]scan.File{doc, tests})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/claim")
		})
	}
}
