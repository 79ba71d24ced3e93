package grove_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/internal/expect"
)

func keys(hits grove.Hits) string {
	return strings.Join(append([]string{hits.Match + ":"}, each(hits.Items, func(h grove.Hit) string { return h.Key })...), " ")
}

func TestSearch(t *testing.T) {
	w := newTestStore(t)
	w.note("p", "retries", "Failed calls", "Each client has a retryBudget of three. See parseHTTPHeader and max_idle_conns.")
	w.note("p", "money", "Budget", "What we spend on the deployment, billed through GitHub.")
	w.note("p", "ops", "On call", "Deploys happen on Tuesdays. Mind the budget, the pager and the WebSockets at the café.")
	w.note("", "zh", "笔记", "每个客户端的重试预算是三次。")
	w.note("", "ru", "Заметка", "ПОВТОР запроса; नमस्ते दुनिया; wait ten seconds")
	for query, want := range map[string]string{
		"retry budget":                      "all: retries",
		"retryBudget":                       "all: retries",
		"RETRYBUDGET":                       "all: retries",
		"retry_budget":                      "all: retries",
		"http header":                       "all: retries",
		"maxIdleConns":                      "all: retries",
		"failing call":                      "all: retries",
		"budget":                            "all: money ops retries",
		"github":                            "all: money",
		"websocket":                         "all: ops",
		"deploy*":                           "all: money ops",
		"deploym*":                          "all: money",
		"retryBud*":                         "all: retries",
		"cafe\u0301":                        "all: ops",
		"CAFE":                              "all: ops",
		"money":                             "all: money",
		"重试预算":                              "all: zh",
		"重试几次？":                             "partial: zh",
		"повтор":                            "all: ru",
		"दुनिया":                            "all: ru",
		"What is the client's retry limit?": "partial: retries",
		"who carries the pager on Tuesday":  "partial: ops",
		"budget NOT pager":                  "partial: ops money retries",
		"zebra":                             "all:",
		`"*( -^`:                            "all:",
		"":                                  "all: ru zh ops money retries",
	} {
		expect.Equal(t, query, keys(must(w.Search(t.Context(), "", query, all))), want)
	}
}

func TestSearchSeesTheLatestRevisionsOfOneScope(t *testing.T) {
	w := newTestStore(t)
	must(w.CreateProject(t.Context(), "q", t.TempDir(), nil))
	w.note("p", "a", "T", "heron egret")
	w.note("p", "a", "T", "heron")
	w.note("q", "b", "T", "heron")
	w.note("", "c", "T", "heron")
	search := func(project, query string) string { return keys(must(w.Search(t.Context(), project, query, all))) }
	expect.Equal(t, "an old revision", search("", "egret"), "all:")
	expect.Equal(t, "scopes", []string{search("", "heron"), search("p", "heron"), search("-", "heron"), search("q", "")}, []string{"all: c b a", "all: a", "all: c", "all: b"})
	page := must(w.Search(t.Context(), "", "heron", grove.Paging{Limit: 1, Offset: 1}))
	expect.Equal(t, "a page", []any{keys(page), page.Total}, []any{"all: b", 3})

	must(w.RemoveNote(t.Context(), "p", "a"))
	must(w.RemoveProject(t.Context(), "q", true))
	page = must(w.Search(t.Context(), "", "heron", all))
	expect.Equal(t, "after removals", []any{keys(page), page.Total}, []any{"all: c", 1})
}

func TestSnippets(t *testing.T) {
	filler := strings.Repeat("la ", 40)
	for _, test := range []struct{ body, query, want string }{
		{"Set the\nretryBudget low.", "retries budgets", "Set the [retry][Budget] low."},
		{"Hosted on GitHub.", "github", "Hosted on [GitHub]."},
		{"heron " + filler + "heron and egret " + filler, "heron egret", "…la la la la [heron] and [egret]" + strings.Repeat(" la", 17) + "…"},
		{filler, "title", strings.Repeat("la ", 23) + "la…"},
		{"heron " + strings.Repeat("é", 1000), "heron", "[heron] " + strings.Repeat("é", 296) + "…"},
	} {
		w := newTestStore(t)
		w.note("", "k", "Title", test.body)
		expect.Equal(t, test.query, must(w.Search(t.Context(), "", test.query, all)).Items[0].Snippet, test.want)
	}
}

func TestAnyQueryFindsTheNoteThatHoldsIt(t *testing.T) {
	w := newTestStore(t)
	pieces := []string{`"`, "'", "*", "(", ")", "-", "+", "^", ":", "{", "\\", "\x00", " ", " ", "AND", "OR", "NEAR", "title", "URLs", "x", "9", "É", "ß", "ﬁ", "＂", "\u0301", "½", "重", "ー", "🌳", "ǅ", "İ", "ﷺ"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		query := "heron "
		for range 1 + random.IntN(8) {
			query += pieces[random.IntN(len(pieces))]
		}
		w.note("", "k", "T", query)
		hits, err := w.Search(t.Context(), "", query, all)
		if got := keys(hits); err != nil || got != "all: k" {
			t.Fatalf("%q: %s, %v", query, got, err)
		}
	}
}

// The memory that FTS5 needs grows with each term of the expression, so repeats must not reach it.
func TestARepeatedWordCostsNoMoreThanOne(t *testing.T) {
	w := newTestStore(t)
	w.note("", "k", "T", "heron heron")
	for _, joint := range []string{" ", "-", "s ", "* ", "_heron "} {
		query := strings.Repeat("heron"+joint, 40)
		if count := strings.Count(grove.Expression(query), "heron"); count > 10 {
			t.Errorf("joined by %q, the expression has the word %d times", joint, count)
		}
		expect.Equal(t, query, keys(must(w.Search(t.Context(), "", query, all))), "all: k")
	}
}
