//go:build measure

package gaps

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agent-intercom/grove/scan"
)

// TestLabelledProjects scores Find against testdata. GROVE_PROJECTS names a folder that holds each project,
// under the name of its labels and at the commit that they give. See docs/grove-analysis.md.
func TestLabelledProjects(t *testing.T) {
	for _, set := range []string{"tuning", "heldout"} {
		t.Run(set, func(t *testing.T) {
			samples, total := loadSet(t, set), scores{}
			for i, s := range samples {
				own := scores{}
				s.score(own, total)
				t.Logf("%-14s %s", s.name, own[DeclaredUntested])
				s.plant(samples[(i+1)%len(samples)], total)
			}
			for _, kind := range []string{DeclaredUntested, byName, pooled, DeclaredUnseen, planted, ActualUndocumented} {
				t.Logf("%-20s %s", kind, total[kind])
			}
		})
	}
}

const (
	byName  = "  by a name alone"
	pooled  = "  by pooled names" // for comparison: the claims that share no word with any test's name
	planted = "planted unseen"
)

type tally struct{ right, reported, real int }

func (t tally) String() string {
	return fmt.Sprintf("precision %d/%d = %.2f, recall %d/%d = %.2f",
		t.right, t.reported, float64(t.right)/float64(t.reported), t.right, t.real, float64(t.right)/float64(t.real))
}

type scores map[string]tally

func (s scores) count(kind string, reported, isReal bool) {
	t := s[kind]
	if reported {
		t.reported++
	}
	if isReal {
		t.real++
	}
	if reported && isReal {
		t.right++
	}
	s[kind] = t
}

type sample struct {
	name   string
	files  []scan.File
	labels []label
}

type label struct {
	file, item int
	verdict    string
}

func (l label) isGap() bool {
	return l.verdict == "untested" || l.verdict == "unseen" || l.verdict == "undocumented"
}

func loadSet(t *testing.T, set string) (samples []sample) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", set, "*.tsv"))
	if len(paths) == 0 {
		t.Fatal("no labels")
	}
	for _, path := range paths {
		samples = append(samples, loadSample(t, path))
	}
	return samples
}

func loadSample(t *testing.T, path string) sample {
	t.Helper()
	s := sample{name: strings.TrimSuffix(filepath.Base(path), ".tsv")}
	result, err := scan.Project(t.Context(), filepath.Join(os.Getenv("GROVE_PROJECTS"), s.name), scan.Options{})
	if err != nil {
		t.Fatalf("%v: set GROVE_PROJECTS to a folder with the project that %s names", err, path)
	}
	s.files = result.Files
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(strings.NewReader(string(text)))
	reader.Comma, reader.Comment = '\t', '#'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows { // path, line (0 for a module), which sentence of that line, verdict
		l := label{file: slices.IndexFunc(s.files, func(f scan.File) bool { return f.Path == row[0] }), item: -1, verdict: row[3]}
		line, _ := strconv.Atoi(row[1])
		nth, _ := strconv.Atoi(row[2])
		for l.file >= 0 && nth > 0 && l.item+1 < len(s.files[l.file].Items) {
			l.item++
			if item := s.files[l.file].Items[l.item]; item.Kind == scan.KindSentence && item.Line == line {
				nth--
			}
		}
		if l.file < 0 || nth > 0 {
			t.Fatalf("%s: nothing at %v; is the project at the right commit?", path, row)
		}
		s.labels = append(s.labels, l)
	}
	return s
}

func reported(findings []Finding, kind string, file, item int) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == kind && f.File == file && f.Item == item })
}

// score counts a finding about a sentence that is no claim as wrong, and a claim that got another class as missed.
func (s sample) score(into ...scores) {
	findings, _ := Find(s.files)
	p := newProject(s.files, &Notes{DeclaredSkipped: map[string]int{}})
	for _, f := range findings {
		if len(f.Evidence.UntestedNames) > 0 {
			findings = append(findings, Finding{Kind: byName, File: f.File, Item: f.Item})
		}
	}
	for _, c := range p.claims {
		if !slices.ContainsFunc(c.words, func(w word) bool { return p.titles.has(w.term) }) {
			findings = append(findings, Finding{Kind: pooled, File: c.file, Item: c.item})
		}
	}
	for _, l := range s.labels {
		truth := map[string]bool{ActualUndocumented: l.isGap()}
		if untested := l.isGap(); l.item >= 0 {
			truth = map[string]bool{DeclaredUntested: untested, byName: untested, pooled: untested, DeclaredUnseen: l.verdict == "unseen"}
		}
		for kind, isReal := range truth {
			for _, scores := range into {
				scores.count(kind, reported(findings, kind, l.file, l.item), isReal)
			}
		}
	}
}

// plant adds every fifth claim of another project to the documents, because real ones seldom promise what is not there.
func (s sample) plant(other sample, into scores) {
	doc := scan.File{Path: "docs/planted.md", Role: scan.RoleDoc}
	claims := slices.DeleteFunc(slices.Clone(other.labels), func(l label) bool { return l.item < 0 || l.verdict == "other" })
	for i := 0; i < len(claims); i += 5 {
		doc.Items = append(doc.Items, other.files[claims[i].file].Items[claims[i].item])
	}
	findings, _ := Find(append(slices.Clone(s.files), doc))
	for i := range doc.Items {
		into.count(planted, reported(findings, DeclaredUnseen, len(s.files), i), true)
	}
}
