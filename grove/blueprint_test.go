package grove_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"agent-intercom/grove"
	"agent-intercom/grove/gaps"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/mcptool/mcptest"
)

func TestEachKindOfItem(t *testing.T) {
	w := newTestStore(t)
	w.write("README.md", "# Kiln\n\nFires pots "+strings.Repeat("very ", 40)+"slowly.\n")
	w.write("src/kiln.rs", "struct Kiln;\nimpl Kiln {\n    fn fire(&self) {}\n}\n#[test]\nfn cools() {}\n")
	w.write("kiln.test.ts", "it('heats up', () => {})\n")
	w.scan()
	w.ingest(w.write("map.md", "## Parts\n\nThe door locks (documented, observed-in-code)\n"))
	items := must(json.MarshalIndent(w.items(grove.BlueprintFilter{}), "", " "))
	mcptest.Golden(t, "testdata/items.json", strings.ReplaceAll(string(items), w.root, "/root")+"\n")
}

func TestBlueprintFilters(t *testing.T) {
	w := newTiny(t)
	w.write("src/tiny2/über.py", "def Größe(): pass\n")
	w.scan()
	w.ingest(w.write("MAP.md", "The kiln locks (documented)\n"))
	for filter, want := range map[grove.BlueprintFilter]string{
		{Layer: "tests"}:                        "tests/test_calc.py test_add_two_integers",
		{Query: "GREET"}:                        "Greets a user by name. src/tiny/greet.py greet",
		{Query: "left: int"}:                    "add",
		{Query: "GRÖ"}:                          "src/tiny2/über.py Größe",
		{Query: "calc.py", Layer: "actual"}:     "src/tiny/calc.py add",
		{Query: "%"}:                            "",
		{SourcePath: "./src/tiny/", Query: "d"}: "src/tiny/calc.py add greet",
		{SourcePath: w.root + "/src/tiny2"}:     "src/tiny2/über.py Größe",
		{SourcePath: "MAP.md"}:                  "The kiln locks (documented)",
		{SourcePath: "src/tiny/greet.py"}:       "src/tiny/greet.py greet",
	} {
		expect.Equal(t, filter.Layer+filter.Query+filter.SourcePath, strings.Join(each(w.items(filter), func(i grove.Item) string { return i.Title }), " "), want)
	}
}

func TestBlueprintPagesAddUp(t *testing.T) {
	w := newTiny(t)
	w.scan()
	w.ingest("../fixtures/map_sample.md")
	for _, filter := range []grove.BlueprintFilter{{}, {Query: "calc"}} {
		whole := w.items(filter)
		for offset := range len(whole) + 1 {
			page := must(w.Blueprint(t.Context(), "p", filter, grove.Paging{Limit: 3, Offset: offset}))
			expect.Equal(t, "total", page.Total, len(whole))
			expect.Equal(t, "page", page.Items, whole[offset:min(offset+3, len(whole))])
		}
	}
}

func TestEvidenceNamesItsItems(t *testing.T) {
	w := newTiny(t)
	w.write("src/tiny/zebra.py", "def stripes(): pass\n")
	w.scan()
	w.ingest("../fixtures/map_sample.md")
	titles := map[int64]string{}
	items := w.items(grove.BlueprintFilter{})
	for _, item := range items {
		titles[item.ID] = item.Title
	}
	expect.Equal(t, "distinct ids", len(titles), len(items))
	var got []string
	for _, f := range slices.Concat(w.findings(gaps.DeclaredUntested), w.findings(gaps.ActualUndocumented), w.findings(gaps.MapUntested)) {
		got = append(got, strings.Join(each(f.Evidence.ItemIDs, func(id int64) string { return titles[id] }), "|"))
	}
	expect.Equal(t, "titles", got, []string{"Greets a user by name.", "Adds two integers.", "src/tiny/zebra.py", "An empty name still gets a salutation (observed-in-code, untested)", ""})
}
