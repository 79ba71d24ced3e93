package scan

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"agent-intercom/internal/expect"
)

type sample struct {
	name          string
	content, want []byte
}

// samples are the files of testdata/files. Each is followed by the items wanted from it.
func samples(tb testing.TB) (all []sample) {
	tb.Helper()
	paths, _ := filepath.Glob("testdata/files/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		for pair := range slices.Chunk(archive.Files, 2) {
			all = append(all, sample{pair[0].Name, pair[0].Data, pair[1].Data})
		}
	}
	if len(all) == 0 {
		tb.Fatal("no samples")
	}
	return all
}

func parse(name string, content []byte) File {
	file := identify(name)
	new(reader).parse(&file, content)
	return file
}

func TestItems(t *testing.T) {
	for _, s := range samples(t) {
		t.Run(s.name, func(t *testing.T) {
			var got strings.Builder
			for _, item := range parse(s.name, s.content).Items {
				fmt.Fprintln(&got, item.Line, item.Kind, joinHeadings([]string{item.Parent, item.Name}))
			}
			if diff := cmp.Diff(string(s.want), got.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, s := range samples(t) {
		crlf := bytes.ReplaceAll(s.content, []byte("\n"), []byte("\r\n"))
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
		if err != nil {
			t.Fatal(err)
		}
		for variant, content := range map[string][]byte{
			"CRLF": crlf, "UTF-16": utf16, "byte-order mark": append([]byte("\uFEFF"), s.content...),
			"CR":           bytes.ReplaceAll(s.content, []byte("\n"), []byte("\r")),
			"no last line": bytes.TrimSpace(s.content),
		} {
			if diff := cmp.Diff(parse(s.name, s.content), parse(s.name, content)); diff != "" {
				t.Errorf("%s with %s: %s", s.name, variant, diff)
			}
		}
	}
}

func TestANoBreakSpaceIsASpace(t *testing.T) {
	const text = "# Gears\nIt turns gears. It stops at night.\n"
	if diff := cmp.Diff(parse("README", []byte(text)), parse("README", []byte(strings.ReplaceAll(text, " ", "\u00a0")))); diff != "" {
		t.Error(diff)
	}
}

func TestWordsOfATest(t *testing.T) {
	file := parse("test_a.py", []byte("ROWS = ['shared_row']\n@mark('decorated')\ndef test_it():\n    run('--log-ip')\nafter = 1\n"))
	if got, want := file.Items[0].Words, "mark decorated def test it testit run log ip logip"; got != want {
		t.Errorf("the test has %q, want %q", got, want)
	}
	if got, want := file.Words, "rows shared row sharedrow after"; got != want {
		t.Errorf("the rest of the file has %q, want %q", got, want)
	}
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"retryBudget RETRY_BUDGET": "retry budget",
		"HTTPServer URLs utf8x a":  "http server urls utf",
		`one\ntwo—three`:           "one two three",
		"größeÄndern Привет":       "größe ändern привет",
		"use歯車回":                   "use 歯車 車回",
	} {
		if got := strings.Join(Words(text), " "); got != want {
			t.Errorf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestClasses(t *testing.T) {
	for text, want := range map[string]string{
		"Greets a user by name.":                                 ClassBehaviour,
		"Settings are read from config/app.toml.":                ClassBehaviour,
		"`--quiet`: no output":                                   ClassBehaviour,
		"To repeat it, pass `--runs`:":                           ClassBehaviour,
		"## Install\nIt never overwrites your files.":            ClassBehaviour,
		"## Known issues\nLarge files load slowly.":              ClassLimit,
		"Nested tables are not supported.":                       ClassLimit,
		"## Install\nThe wheel bundles its libraries.":           ClassSetup,
		"## Install\n### Usage\nThe list is sorted by size.":     ClassBehaviour,
		"## Examples\nThe list is sorted by size.":               ClassBehaviour,
		"Run the server with make.":                              ClassSetup,
		"Make sure that the port is free.":                       ClassSetup,
		"## Limits\nRun it in the smallest folder that you can.": ClassSetup,
		"The default settings correspond to\n```\n```":           ClassProse,
		"It does four things:":                                   ClassProse,
		"Not a judge.":                                           ClassProse,
		"Widget is a workshop for gears.":                        ClassProse,
		"The design is elegant and fast.":                        ClassProse,
		"- [Cog](https://example.com): turns any gears":          ClassProse,
		"## Changelog\nRemoves the old gears.":                   ClassProse,
	} {
		items := parse("README.md", []byte("# Examples of limits\n"+text)).Items
		if last := items[len(items)-1]; last.Class != want || last.Reason == "" {
			t.Errorf("%q is %s (%s), want %s", text, last.Class, last.Reason, want)
		}
	}
}

func TestWhichFilesAreDocuments(t *testing.T) {
	for name, want := range map[string]bool{
		"Readme.MD": true, "README": true, "README.txt": true, "a/README.mkd": true, "Docs/use.mdown": true, "doc/a/use.rst": true,
		"documentation/2-options.md": true, "guide/src/use.md": true, "USAGE.md": true, "FAQ.md": true, "api.txt": false, "api-notes.md": false,
		"use.md": false, "docs/words.txt": false, "docs/Makefile": false, "README.html": false,
	} {
		if got := identify(name).Role == RoleDoc; got != want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestMap(t *testing.T) {
	title, file := Map("MAP.md", []byte(`# Shop map

Labels: documented, observed-in-code and untested.

- untested: no test covers it

## Orders

Untested: refunds after a year.

- Retries stop after three (Observed-In-Code, `+"`untested`"+`)
- Shipping is no longer untested
- Taxes are undocumented

| Part (documented) | Job |
|---|---|
| cart | holds items |

Untested paths:

- a full disk

`+"```\nfenced and untested\n```"+`

## Robots (untested)

They charge at night.
`))
	var got []string
	for _, item := range file.Items {
		got = append(got, fmt.Sprint(item.Line, " ", item.Labels, " ", item.Parent))
	}
	want := []string{
		"9 [untested] Shop map > Orders", "11 [observed-in-code untested] Shop map > Orders", "17 [documented] Shop map > Orders",
		"21 [untested] Shop map > Orders", "29 [untested] Shop map > Robots (untested)",
	}
	if diff := cmp.Diff(want, got); diff != "" || title != "Shop map" {
		t.Error(title, diff)
	}
}

func TestWhatABlockOfAMapInherits(t *testing.T) {
	for text, want := range map[string]string{
		"Untested:\n- SSO\n- refunds\n- None.":                                "SSO, refunds",
		"Untested：\n<!-- by hand -->\n\n> - refunds":                          "refunds",
		"Untested:\n\nRefunds.\n\nOrders.":                                    "Refunds.",
		"## Untested\n### Billing\n- refunds\n## Cart\n- tax":                 "refunds",
		"Documented:\n- tax\n**Untested:**\n- SSO":                            "tax, SSO",
		"Untested:\n\n    1. SSO\n    2. refunds\n\nOther text\n\n    - code": "SSO, refunds",
		"Untested:\n•\tSSO\n• refunds":                                        "SSO, refunds",
		"- Untested:\n  - SSO\n- tax":                                         "SSO",
		"# The untested shop\n## Billing\n- refunds":                          "",
	} {
		_, file := Map("MAP.md", []byte(text))
		var names []string
		for _, item := range file.Items {
			names = append(names, item.Name)
		}
		if got := strings.Join(names, ", "); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestALeadInDirectlyBelowAListStartsItsOwn(t *testing.T) {
	_, file := Map("MAP.md", []byte("Documented:\n- tax\nUntested:\n- SSO\n"))
	var got []string
	for _, item := range file.Items {
		got = append(got, fmt.Sprint(item.Line, item.Labels))
	}
	expect.Equal(t, "lines and labels", got, []string{"2 [documented]", "4 [untested]"})
}

func TestARowWithAnEscapedPipeKeepsItsLine(t *testing.T) {
	items := parse("README.md", []byte("| Name | Job |\n|-|-|\n| `a\\|b` | Takes either one. |\n")).Items
	if len(items) != 1 || items[0].Line != 3 {
		t.Errorf("got %+v", items)
	}
}

func TestWhichFilesAreTests(t *testing.T) {
	for want, names := range map[Role]string{
		RoleTest:   "test.node.js test-cart.mjs cart_test.ts a.spec.browser.ts app.e2e-spec.ts index.test-d.ts spec/cartSpec.js test.py",
		RoleModule: "hit-test.ts spec.ts spec/schema.js testing.js latest.js web/test.py",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := identify(name).Role; got != want {
				t.Errorf("%s is a %s, want %s", name, got, want)
			}
		}
	}
}

func TestADamagedCacheIsAnError(t *testing.T) {
	file := parse("a.go", []byte("package a\nfunc A() {}\n"))
	data := string(file.Encode(nil))
	var decoding []int
	for size := range len(data) {
		if new(File).Decode(data[:size]) == nil {
			decoding = append(decoding, size)
		}
	}
	if len(decoding) != 1 {
		t.Errorf("these lengths decode, and only that of the earlier format should: %v", decoding)
	}
}

// FuzzParse reads one text as every kind of file. Whatever it is, the items must be sound and survive the cache.
func FuzzParse(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.content)
	}
	f.Fuzz(checkParse)
}

// TestShuffledSamples splices short pieces of the samples, which reaches unfinished code faster than the fuzzer does.
func TestShuffledSamples(t *testing.T) {
	all, random := samples(t), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var content []byte
		from := all[random.IntN(len(all))].content
		for range 1 + random.IntN(8) {
			start := random.IntN(len(from))
			content = append(content, from[start:min(len(from), start+1+random.IntN(30))]...)
		}
		checkParse(t, content)
	}
}

func checkParse(t *testing.T, content []byte) {
	t.Helper()
	defer func() {
		if cause := recover(); cause != nil {
			t.Fatalf("%q: %v\n%s", content, cause, debug.Stack())
		}
	}()
	_, chart := Map("MAP.md", content)
	files := []File{chart}
	for _, name := range everyKind {
		files = append(files, parse(name, content))
	}
	lines := 1 + bytes.Count(new(reader).decode(content), []byte("\n"))
	for _, file := range files {
		for _, item := range file.Items {
			if item.Line < 1 || item.Line > lines || !utf8.ValidString(item.Name+" "+item.Source+" "+item.Parent+" "+item.Words) {
				t.Errorf("%s has %+v", file.Path, item)
			}
		}
		var decoded File
		if err := decoded.Decode(string(file.Encode(nil))); err != nil || !reflect.DeepEqual(file, decoded) {
			t.Errorf("%+v came back as %+v: %v", file, decoded, err)
		}
	}
}

var everyKind = []string{"a.go", "a_test.go", "a.py", "test_a.py", "a.rs", "a.ts", "a.jsx", "a.test.js", "README.md", "README.rst"}

// BenchmarkRepeated reads the largest file allowed, made of one fragment over and over. A parser that is not
// linear shows here as seconds.
func BenchmarkRepeated(b *testing.B) {
	for _, fragment := range []string{
		"(", "{", "a<", "<a>", "<a {", "`${", "=/[", "r#", "\"", "func a\n", "func TestA(){t.Run(\"a\",func(){", "type(a ",
		"def test_a():\n", "\n def a(", "fn a ", "fn a<", "#[test]fn a(){", "impl a<", "class a ", "const a:", "a.b=a=>", "it('a',",
		"describe('a',", "it.it.", "function a<", "a. ", "`a` ", "[a](", "> ", "- ", "*a ", "a_b ", "|a", "# a\n", "a\n", ":`",
	} {
		content := bytes.Repeat([]byte(fragment), MaxFileSize/len(fragment))
		for _, name := range everyKind {
			b.Run(fmt.Sprintf("%q in %s", fragment, name), func(b *testing.B) {
				for b.Loop() {
					parse(name, content)
				}
			})
		}
	}
}

func TestLabelsThatLookLikeALegend(t *testing.T) {
	for text, want := range map[string]int{
		"Untested:\n- refunds of gifts\n- late parcels":                                       2,
		"**Untested:**\n\n1. refunds of gifts\n2. late parcels":                               2,
		"- Untested\n  - refunds of gifts\n  - late parcels":                                  2,
		"Untested behaviour:\n\n| What | Why |\n|---|---|\n| refunds | no time |":             1,
		"## Labels\n\n- Printing in bold (untested)\n- Untested: barcodes on A4":              2,
		"## Key\n\nRotation of the key is untested.":                                          1,
		"## Legend\n\nLegend entries wrap (observed-in-code, untested)":                       1,
		"Label printing (documented, untested)":                                               1,
		"## Labels\n\n- `untested`: nobody has written a check for it":                        0,
		"## Legend\n\n| Meaning | Label |\n|---|---|\n| no test covers it | untested |":       0,
		"Each line has a label (documented, observed-in-code, untested):\n- refunds of gifts": 0,
	} {
		if _, file := Map("MAP.md", []byte(text)); len(file.Items) != want {
			t.Errorf("%q gives %+v, want %d blocks", text, file.Items, want)
		}
	}
}

func TestAnEmptyTestHasNoDigest(t *testing.T) {
	for _, c := range []struct{ file, empty, real string }{
		{"test_a.py", "def test_a():\n    'Says so.'\n    pass\n", "def test_a():\n    for x in f(): pass\n"},
		{"test_a.py", "def test_a(self) -> None: ...\n", "def test_a():\n    assert f() == 'x'\n"},
		{"a_test.go", "func TestA(t *testing.T) {\n// later\n}", "func TestA(t *testing.T) { f() }"},
		{"a.rs", "#[test] fn a() {}", "#[test] fn a() { f(|| {}) }"},
		{"a.test.js", "it('a', () => {\n/*\n * Later.\n */\n})", "it('a', () => { f() })"},
		{"a.test.js", "it('a', async () => {})", "it('a', () => throws(() => {}))"},
	} {
		if parse(c.file, []byte(c.empty)).Items[0].Digest != 0 || parse(c.file, []byte(c.real)).Items[0].Digest == 0 {
			t.Errorf("want only the first to be empty: %q, %q", c.empty, c.real)
		}
	}
}

func TestWhatSurroundsASentence(t *testing.T) {
	file := parse("README.md", []byte("It reads three files:\n\n- the first one\n- the second one\n\n"+
		"`-q`, `--quiet`\n\nPrints no banner. It still logs errors.\n\n    run -q\n"))
	var got []string
	for _, item := range file.Items {
		got = append(got, item.Before+"|"+item.After)
	}
	want := []string{"|the first one", "It reads three files:|", "It reads three files:|", "-q, --quiet|", "Prints no banner.|run -q"}
	if diff := cmp.Diff(want, got); diff != "" || file.Options != "-q --quiet" {
		t.Error(file.Options, diff)
	}
}
