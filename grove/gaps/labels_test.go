//go:build measure

package gaps_test

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
)

// labelled is a project with the labels that testdata has for it.
type labelled struct {
	name   string
	files  []scan.File
	labels []label
}

// label says what a sentence or a module is: other, tested, untested, unseen, documented or undocumented.
type label struct {
	gaps.Place
	id      string // the project, the path, the line and which sentence of that line
	verdict string
}

func (l label) isGap() bool {
	return slices.Contains([]string{"untested", "unseen", "undocumented"}, l.verdict)
}

func (l label) isModule() bool { return l.Item == gaps.WholeFile }

// isInTrial chooses half of the sentences by their position alone, and every module.
func (l label) isInTrial() bool { return l.isModule() || sha256.Sum256([]byte(l.id))[0]%2 == 0 }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// loadSet reads the projects of a set that the folder has, each under the name of its labels.
func loadSet(t *testing.T, set, folder string) (projects []labelled) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", set, "*.tsv"))
	check(t, err)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".tsv")
		result, err := scan.Project(t.Context(), filepath.Join(folder, name), scan.Options{})
		if err != nil {
			t.Logf("%s is left out: %v", name, err)
			continue
		}
		project := labelled{name: name, files: result.Files}
		project.readLabels(t, path)
		projects = append(projects, project)
	}
	if len(projects) == 0 {
		t.Fatalf("%q has none of the projects in testdata/%s", folder, set)
	}
	return projects
}

func (p *labelled) readLabels(t *testing.T, path string) {
	t.Helper()
	for _, row := range readTable(t, path) { // path, line (0 for a module), which sentence of that line, verdict
		l := label{id: p.name + " " + strings.Join(row[:3], " "), verdict: row[3]}
		l.Place = gaps.Place{File: slices.IndexFunc(p.files, func(f scan.File) bool { return f.Path == row[0] }), Item: gaps.WholeFile}
		line, _ := strconv.Atoi(row[1])
		nth, _ := strconv.Atoi(row[2])
		for l.File >= 0 && nth > 0 && l.Item+1 < len(p.files[l.File].Items) {
			l.Item++
			if item := p.files[l.File].Items[l.Item]; item.Kind == scan.KindSentence && item.Line == line {
				nth--
			}
		}
		if l.File < 0 || nth > 0 {
			t.Fatalf("%s: nothing at %v; is the project at the right commit?", path, row)
		}
		p.labels = append(p.labels, l)
	}
}

func readTable(t *testing.T, path string) [][]string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	reader := csv.NewReader(strings.NewReader(string(text)))
	reader.Comma, reader.Comment = '\t', '#'
	rows, err := reader.ReadAll()
	check(t, err)
	return rows
}

// findings returns the project's findings by place, with no cap on modules, and in their order.
func (p *labelled) findings() (map[gaps.Place]gaps.Finding, []gaps.Finding) {
	all, _ := index(p.files).Findings(func(string) bool { return true })
	byPlace := map[gaps.Place]gaps.Finding{}
	for _, f := range all {
		byPlace[f.Place] = f
	}
	return byPlace, all
}

type tally struct{ right, reported, real int }

func (t *tally) count(reported, isReal bool) {
	if reported {
		t.reported++
	}
	if isReal {
		t.real++
	}
	if reported && isReal {
		t.right++
	}
}

func (t tally) String() string {
	return fmt.Sprintf("precision %d/%d = %.2f, recall %d/%d = %.2f",
		t.right, t.reported, float64(t.right)/float64(t.reported), t.right, t.real, float64(t.right)/float64(t.real))
}

// TestOrderOfCards says how many of the labelled gaps get a card, and how many are in the first quarter and the first
// half of their project's cards. GROVE_PROJECTS is the folder of the projects, and GROVE_SET is tuning or heldout.
func TestOrderOfCards(t *testing.T) {
	var quarter, half, sentences, modules tally
	for _, p := range loadSet(t, os.Getenv("GROVE_SET"), os.Getenv("GROVE_PROJECTS")) {
		_, all := p.findings()
		ofSentences := slices.DeleteFunc(slices.Clone(all), func(f gaps.Finding) bool { return f.Kind != gaps.DeclaredUntested })
		for _, l := range p.labels {
			isLabelled := func(f gaps.Finding) bool { return f.Place == l.Place }
			if l.isModule() {
				modules.count(slices.ContainsFunc(all, isLabelled), l.isGap())
				continue
			}
			at := slices.IndexFunc(ofSentences, isLabelled)
			sentences.count(at >= 0, l.isGap())
			half.count(at >= 0 && at < len(ofSentences)/2, l.isGap())
			quarter.count(at >= 0 && at < len(ofSentences)/4, l.isGap())
		}
	}
	t.Logf("\nfirst quarter: %v\nfirst half:    %v\nall sentences: %v\nall modules:   %v", quarter, half, sentences, modules)
}
