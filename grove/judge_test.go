package grove_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/grove/gaps"
	"agent-intercom/internal/expect"
)

// In the sample, card 1 is the greeting and card 2 the sum.
const greeting, sum = 1, 2

func (w testStore) judge(verdicts ...grove.Verdict) (grove.Cards, error) {
	return w.Judge(w.t.Context(), grove.JudgeRequest{Project: "p", Judge: grove.Caller{Name: "ada"}, Verdicts: verdicts})
}

func (w testStore) cards(judge grove.Caller, limit int) []int64 {
	page := must(w.Judge(w.t.Context(), grove.JudgeRequest{Project: "p", Judge: judge, Limit: limit}))
	return each(page.Cards, func(c grove.Card) int64 { return c.ID })
}

// listed gives what gaps lists, as "ID VERDICT".
func (w testStore) listed() string {
	return strings.Join(each(w.findings(""), func(f grove.Finding) string { return fmt.Sprint(f.ID, " ", f.Verdict) }), ", ")
}

func TestOnlyAVerdictMakesAGap(t *testing.T) {
	w := newTiny(t)
	result := w.scan()
	expect.Equal(t, "gaps, unchecked", []int{result.Findings[gaps.DeclaredUntested], result.Unchecked[gaps.DeclaredUntested]}, []int{0, 2})

	must(w.judge(grove.Verdict{ID: sum, Verdict: grove.NotImplemented, Why: "it subtracts"}))
	page := must(w.Gaps(t.Context(), "p", grove.GapFilter{}, all))
	expect.Equal(t, "summaries", each(page.Items, func(f grove.Finding) string { return f.Kind + " " + f.Summary }), []string{
		`declared_unseen The code does not do this: "Adds two integers." (README.md:5)`,
		`declared_untested Does a test cover this? "Greets a user by name." (README.md:6)`,
	})
	expect.Equal(t, "judgement", page.Items[0].Judgement.Author+": "+page.Items[0].Judgement.Why, "ada: it subtracts")
	expect.Equal(t, "counts", []int{page.Counts[gaps.DeclaredUnseen], page.Counts[gaps.DeclaredUntested], page.Unchecked[gaps.DeclaredUntested]}, []int{1, 0, 1})

	must(w.judge(grove.Verdict{ID: sum, Verdict: grove.Tested, Test: "tests/test_calc.py:4"}, grove.Verdict{ID: greeting, Verdict: grove.NotAClaim}))
	expect.Equal(t, "listed", w.listed(), "")
	expect.Equal(t, "tested", must(w.Gaps(t.Context(), "p", grove.GapFilter{Verdict: grove.Tested}, all)).Items[0].Kind, gaps.DeclaredUntested)
	expect.Equal(t, "removal", code(w.RemoveProject(t.Context(), "p", false)), grove.Invalid)
}

func TestWhatReopensAVerdict(t *testing.T) {
	const calcTest = "from tiny.calc import add\n\n\ndef test_add_two_integers():\n    assert add(19, 23) == 42\n"
	for name, c := range map[string]struct{ file, text, want string }{
		"lines move":              {"README.md", "# Big\n\n## Other\n\n- Greets a user\n  by **name**.\n- Adds two integers.\n", "1 untested"},
		"the code changes":        {"src/tiny/greet.py", "def greet(user): return user.name\n", "1 untested"},
		"the test moves":          {"tests/test_calc.py", "\n\n" + strings.ReplaceAll(calcTest, "\n", "\r\n"), "1 untested"},
		"another test is added":   {"tests/test_calc.py", calcTest + "def test_halve(): assert halve(2)\n", "1 untested"},
		"an empty test":           {"tests/test_new.py", "def test_greets_a_user_by_name():\n    pass\n", "1 untested"},
		"a real test comes near":  {"tests/test_new.py", "def test_hello():\n    assert greet('Ada')\n", "1 unchecked"},
		"the named test changes":  {"tests/test_calc.py", strings.Replace(calcTest, " == 42", "", 1), "1 untested, 2 unchecked"},
		"the named test has gone": {"tests/test_calc.py", "", "1 untested, 2 unchecked"},
		"the sentence changes":    {"README.md", "- Greets a user by NAME.\n- Adds two floats.\n", "1 unchecked, 3 unchecked"},
	} {
		w := newTiny(t)
		w.scan()
		must(w.judge(grove.Verdict{ID: greeting, Verdict: grove.Untested}, grove.Verdict{ID: sum, Verdict: grove.Tested, Test: "test_add_two_integers"}))
		w.write(c.file, c.text)
		w.scan()
		expect.Equal(t, name, w.listed(), c.want)
		expect.Equal(t, name+", and a fresh scan", must(w.Scan(t.Context(), "p", grove.ScanOptions{Fresh: true})).Delta.Reopened, 0)
	}
}

func TestAVerdictDoesNotPassToARepeatOfItsSentence(t *testing.T) {
	w := newTestStore(t)
	w.write("README.md", "## Cache\n\nIt is off by default.\n")
	w.scan()
	must(w.judge(grove.Verdict{ID: 1, Verdict: grove.Untested}))
	w.write("README.md", "## Colour\n\nIt is off by default.\n\n## Cache\n\nIt is off by default.\n")
	w.scan()
	expect.Equal(t, "listed", w.listed(), "1 unchecked, 2 unchecked")
}

func TestHowAVerdictNamesItsTest(t *testing.T) {
	w := newTiny(t)
	w.write("tests/test_empty.py", "def test_greets(): pass\n")
	w.write("tests/greet.bats", "@test greets {\n}\n")
	w.write("README.md", string(must(os.ReadFile(w.root+"/README.md")))+"\n```\n>>> greet('Ada')\n```\n")
	w.write("docs/use.md", "# Use\n")
	w.write("src/latest.js", "/** ```latest()``` */\nfunction latest() {}\n")
	outside := filepath.Join(t.TempDir(), "secret")
	check(os.WriteFile(outside, []byte("x"), 0o600))
	check(os.Symlink(outside, filepath.Join(w.root, "link")))
	const add = "tests/test_calc.py:4 test_add_two_integers"
	for given, want := range map[string]string{
		add: add, "tests/test_calc.py:5": add, "./tests/test_calc.py::test_add_two_integers": add, w.root + "/tests/test_calc.py:4": add,
		"tests/test_calc.py test_add_two_integers": add, "tests/test_calc.py (outside any test)": "tests/test_calc.py",
		"`tests/test_calc.py:4`": add, "tests/test_calc.py#L4": add, "test_calc.py, line 4": add, "tests/test_calc.py > test_add_two_integers": add,
		"src/latest.js:1": "invalid", "README.md:6": "invalid", "README.md:9": "README.md",
		"tests/greet.bats:1": "tests/greet.bats", "tests/greet.bats": "tests/greet.bats",
		"": "invalid", "src/tiny/greet.py:1": "invalid", "docs/use.md": "invalid", "test_greets": "invalid", "tests/test_empty.py": "invalid", "tests/test_empty.py:1": "invalid",
		"test_nothing": "not_found", "tests/test_calc.py:99": "not_found", "tests/test_calc.py::test_nothing": "not_found",
		outside: "not_found", "link": "not_found", "tests": "not_found",
	} {
		got := string(code(w.judge(grove.Verdict{ID: greeting, Verdict: grove.Tested, Test: given})))
		if got == "" {
			got = must(w.Gaps(t.Context(), "p", grove.GapFilter{Verdict: grove.Tested}, all)).Items[0].Judgement.Test
		}
		expect.Equal(t, given, got, want)
	}

	must(w.judge(grove.Verdict{ID: greeting, Verdict: grove.Tested, Test: "tests/greet.bats"}))
	w.scanUntilCached()
	w.write("tests/greet.bats", "")
	expect.Equal(t, "reopened by a file that scans do not read", w.scan().Delta.Reopened, 1)
	card := must(w.Judge(t.Context(), grove.JudgeRequest{Project: "p", Limit: 1})).Cards[0]
	expect.Equal(t, "its card", card.Reopened, "ada judged it tested, but what it named has changed or gone")
}

func TestABadVerdictDoesNotStopTheOthers(t *testing.T) {
	w := newTiny(t)
	result := must(w.judge(grove.Verdict{ID: 99, Verdict: grove.Untested}, grove.Verdict{ID: greeting, Verdict: grove.Untested},
		grove.Verdict{ID: sum, Verdict: grove.Documented}))
	expect.Equal(t, "refused", each(result.Refused, func(r grove.Refusal) int64 { return r.ID }), []int64{99, sum})
	expect.Equal(t, "listed", w.listed(), "1 untested, 2 unchecked")
}

func TestJudgesGetDifferentCards(t *testing.T) {
	w := newTestStore(t)
	w.write("README.md", "It exports invoices.\n\nIt imports ledgers.\n\nIt renders avatars.\n")
	server := open(t, must(w.Status(t.Context())).DataDir)
	ada, bo := grove.Caller{Name: "ada"}, grove.Caller{Name: "bo", Lock: must(server.ProcessLock())}
	expect.Equal(t, "in turn", [][]int64{w.cards(ada, 1), w.cards(bo, 1), w.cards(ada, 5)}, [][]int64{{1}, {2}, {3}})
	expect.Equal(t, "a third judge", w.cards(grove.Caller{Name: "cy"}, 5), nil)
	expect.Equal(t, "one's own again", w.cards(ada, 5), []int64{1, 3})
	check(server.Close())
	expect.Equal(t, "of a judge that has gone", w.cards(grove.Caller{Name: "cy"}, 5), []int64{2})

	db := must(sql.Open("sqlite", must(w.Status(t.Context())).DBPath))
	defer db.Close()
	must(db.Exec("UPDATE findings SET given_at = strftime('%FT%TZ', 'now', '-31 minutes') WHERE id = 3"))
	expect.Equal(t, "after half an hour", w.cards(grove.Caller{Name: "di"}, 5), []int64{3})
}

func TestUnansweredCardsComeBackToTheirJudge(t *testing.T) {
	w := newTestStore(t)
	w.write("README.md", "It exports invoices.\n\nIt imports ledgers.\n\nIt renders avatars.\n\nIt prints labels.\n\nIt sends parcels.\n")
	ada := grove.Caller{Name: "ada"}
	answer := func(id int64, limit int) string {
		verdicts := []grove.Verdict{{ID: id, Verdict: grove.Untested}}
		page := must(w.Judge(t.Context(), grove.JudgeRequest{Project: "p", Judge: ada, Limit: limit, Verdicts: verdicts}))
		return fmt.Sprint(each(page.Cards, func(c grove.Card) int64 { return c.ID }), page.Remaining, page.Held, len(page.Warnings))
	}
	expect.Equal(t, "two pages under one name", [][]int64{w.cards(ada, 4), w.cards(ada, 4)}, [][]int64{{1, 2, 3, 4}, {5}})
	must(w.Judge(t.Context(), grove.JudgeRequest{Project: "p", Judge: grove.Caller{Name: "bo"}, IDs: []int64{2}}))
	expect.Equal(t, "no room for the rest of the page", answer(1, 0), "[] 3 1 0")
	expect.Equal(t, "another judge", w.cards(grove.Caller{Name: "bo"}, 5), nil)
	expect.Equal(t, "room for one", answer(2, 1), "[3] 1 1 0")
	expect.Equal(t, "the last of the page", answer(3, 5), "[4] 0 1 0")
	expect.Equal(t, "a warning of the other page", answer(4, 5), "[] 0 1 1")
	expect.Equal(t, "the other page", w.cards(ada, 5), []int64{5})
}

func TestModulesAreJudgedToo(t *testing.T) {
	w := newTestStore(t)
	for i := range gaps.UndocumentedCap + 1 {
		w.write(fmt.Sprintf("heron%02d.py", i), "def fly_south(): pass\n")
	}
	w.scan()
	expect.Equal(t, "a sentence's verdict", code(w.judge(grove.Verdict{ID: 1, Verdict: grove.Tested, Test: "heron00.py"})), grove.Invalid)
	expect.Equal(t, "room for one more", must(w.judge(grove.Verdict{ID: 1, Verdict: grove.Undocumented})).Remaining, gaps.UndocumentedCap)
	expect.Equal(t, "confirmed", w.scan().Findings[gaps.ActualUndocumented], 1)
	w.write("README.md", "The birds fly at night.\n")
	expect.Equal(t, "a sentence comes near", w.scan().Delta.Reopened, 1)
}

func TestCardsDoNotDependOnTheSavedIndex(t *testing.T) {
	w := newTiny(t)
	w.write("heron.py", "def fly_south(): pass\n")
	w.scanUntilCached()
	cards := func() []grove.Card {
		return must(w.Judge(t.Context(), grove.JudgeRequest{Project: "p", IDs: []int64{1, 2, 3}})).Cards
	}
	want := cards()
	expect.Equal(t, "the sum's test, and the module's definitions", []string{want[1].Tests[0].Test, want[2].Defines},
		[]string{"tests/test_calc.py:4 test_add_two_integers", "fly_south"})
	db := must(sql.Open("sqlite", must(w.Status(t.Context())).DBPath))
	defer db.Close()
	for _, damage := range []string{"DELETE FROM card_indexes", "UPDATE card_indexes SET data = substr(data, 1, length(data) - 3)"} {
		must(db.Exec(damage))
		expect.Equal(t, damage, cards(), want)
	}
}
