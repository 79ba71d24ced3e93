package grove_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"agent-intercom/grove"
	"agent-intercom/grove/gaps"
	"agent-intercom/internal/expect"
)

func TestAMapReplacesOnlyWhatItSeeded(t *testing.T) {
	w := newTiny(t)
	w.scan()
	w.ingest(w.write("other.md", "Login lockout (untested)\n"))
	path := w.write("Big Map.md", "# Routes\n\n- Retry on timeout (untested)\n- Cache eviction (observed-in-code, untested)\n")
	first := w.ingest(path)
	expect.Equal(t, "note", first.Knowledge.Key+" "+first.Knowledge.Title, "big-map Routes")
	w.scan()
	expect.Equal(t, "after a scan", w.places(gaps.MapUntested), []string{"4:3", "5:4", "3:1"})

	second := w.ingest(w.write("Big Map.md", "- Cache eviction (observed-in-code, untested)\n"))
	expect.Equal(t, "revision, added, resolved", []int{second.Knowledge.Revision, second.Delta.Added, second.Delta.Resolved}, []int{2, 0, 1})
	expect.Equal(t, "after the second ingest", w.places(gaps.MapUntested), []string{"5:1", "3:1"})
	found := w.findings(gaps.MapUntested)[0]
	expect.Equal(t, "finding", []string{found.Origin, found.Confidence, found.Evidence.KnowledgeKey, found.Evidence.SourcePath}, []string{"map", "heuristic", "big-map", path})
	expect.Equal(t, "searchable", must(w.Search(t.Context(), "p", "eviction", all)).Total, 1)

	must(w.RemoveNote(t.Context(), "p", "big-map"))
	expect.Equal(t, "after its removal", w.places(gaps.MapUntested), []string{"3:1"})
	expect.Equal(t, "its items", w.items(grove.BlueprintFilter{Query: "eviction"}), []grove.Item{})
}

func TestAMapCanDocumentAModule(t *testing.T) {
	w := newTiny(t)
	w.write("src/tiny/zebra.py", "def stripes(): pass\n")
	notes := w.ingest(w.write("map.md", "Nothing here yet.\n")).GapNotes
	if notes.Skipped == "" || notes.Notes != nil {
		t.Errorf("before a scan: %+v", notes)
	}
	expect.Equal(t, "scanned", w.scan().Unchecked[gaps.ActualUndocumented], 1)
	expect.Equal(t, "mapped", w.ingest(w.write("map.md", "zebra.py paints stripes (documented)\n")).Unchecked[gaps.ActualUndocumented], 0)
}

func TestMapsWithOneNameKeepApart(t *testing.T) {
	w := newTestStore(t)
	key := func(name string) string { return w.ingest(w.write(name, "Something (untested)\n")).Knowledge.Key }
	expect.Equal(t, "keys", []string{key("a/MAP.md"), key("b/MAP.md"), key("地図.md"), key("b/MAP.md"), key("Café.MD")}, []string{"map", "map-2", "map-3", "map-2", "cafe"})
	check(os.RemoveAll(filepath.Join(w.root, "a")))
	expect.Equal(t, "a map that has moved", key("c/MAP.md"), "map")
	expect.Equal(t, "findings", len(w.findings("")), 4)
}

func TestAMapReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := string(must(os.ReadFile("../fixtures/map_sample.md")))
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, saved := range map[string]string{
		"clean": clean, "CRLF and a mark": "\ufeff" + windows, "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
	} {
		w := newTestStore(t)
		result := w.ingest(w.write("map.md", saved))
		expect.Equal(t, name, result.Seeded, grove.Counts{"declared": 1, "actual": 3, "map_untested": 2})
		expect.Equal(t, name, w.places(""), []string{"1:22", "2:23"})
		expect.Equal(t, name, must(w.Note(t.Context(), "p", "map", nil)).Body, clean)
	}
}

func TestAMapMayBeAnyKindOfDocument(t *testing.T) {
	for name, text := range map[string]string{
		"map.mkd": "# Shop\n\n## Risks\n\nRefunds\nof gifts (untested)\n",
		"map.rst": "Shop\n####\nRisks\n~~~~~\nRefunds of gifts (untested)::\n\n  sample (untested)\n",
	} {
		w := newTestStore(t)
		expect.Equal(t, name, w.ingest(w.write(name, text)).Knowledge.Title, "Shop")
		expect.Equal(t, name, w.places(""), []string{"1:5"})
	}
}

func TestWhatIsNoMapIsRefused(t *testing.T) {
	w := newTestStore(t)
	check(syscall.Mkfifo(filepath.Join(w.root, "pipe.md"), 0o600))
	check(os.Symlink(w.write("id_key", "a secret"), filepath.Join(w.root, "link.md")))
	w.write("blank.md", " \n")
	w.write("large.md", strings.Repeat("x", 2<<20+1))
	w.write("binary.md", "a\x00b")
	w.write("latin1.md", "caf\xe9")
	for _, name := range []string{"pipe.md", "link.md", "id_key", "blank.md", "large.md", "binary.md", "latin1.md", "."} {
		expect.Equal(t, name, code(w.IngestMap(t.Context(), "p", filepath.Join(w.root, name), "")), grove.Invalid)
	}
	expect.Equal(t, "missing", code(w.IngestMap(t.Context(), "p", filepath.Join(w.root, "none.md"), "")), grove.NotFound)
	expect.Equal(t, "notes", must(w.Search(t.Context(), "", "", all)).Total, 0)
}
