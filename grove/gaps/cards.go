package gaps

import (
	"fmt"
	"slices"
	"strings"
)

// Card is what a judge is shown of a finding. That of a sentence has Text, and that of a module has Module.
type Card struct {
	At        string     `json:"at,omitempty"`
	Heading   string     `json:"heading,omitempty"`
	Before    string     `json:"before,omitempty"`
	Text      string     `json:"text,omitempty"`
	After     string     `json:"after,omitempty"`
	Tests     []CardTest `json:"tests,omitempty"`
	InNoTest  string     `json:"in_no_test,omitempty"`  // the sentence's words that no test has
	NotInCode string     `json:"not_in_code,omitempty"` // its options and identifiers that no module has

	Module  string   `json:"module,omitempty"`
	Defines string   `json:"defines,omitempty"`
	Docs    []string `json:"docs,omitempty"` // the nearest sentences, each after its path:line
}

// CardTest is a test that comes near a sentence.
type CardTest struct {
	Test  string   `json:"test"` // its path:line, and then its title
	Lines []string `json:"lines,omitempty"`
}

// nearCount is how many tests, or for a module sentences, are near.
const nearCount = 3

// Near returns the tests that come nearest to a sentence, or the texts that come nearest to a module.
func (p *Project) Near(f Finding) (places []Place) {
	x, query, repeats := &p.tests, []word(nil), p.testsOverlap
	switch f.Kind {
	case DeclaredUntested:
		query = p.sentences[p.sentenceAt[f.Place]].query
	case ActualUndocumented:
		x, query, repeats = &p.texts, p.moduleQuery(p.files[f.File]), nil
	}
	for _, id := range x.nearest(query, nearCount, repeats) {
		places = append(places, x.entries[id])
	}
	return places
}

// testsOverlap reports whether one of two entries of the tests lies within the other.
func (p *Project) testsOverlap(a, b int32) bool {
	one, other := p.testLines[a], p.testLines[b]
	return p.tests.entries[a].File == p.tests.entries[b].File && one.First <= other.Last && other.First <= one.Last
}

// Card makes the card of a finding. linesOf gives the lines of a file of the project, or none if it cannot be read.
func (p *Project) Card(f Finding, linesOf func(path string) []string) Card {
	if f.Kind == ActualUndocumented {
		return p.moduleCard(f)
	}
	item := p.item(f.Place)
	headings := strings.Split(item.Parent, " > ")
	card := Card{
		At: p.location(f.Place), Heading: shorten(strings.Join(headings[max(0, len(headings)-2):], " > "), 100),
		Before: item.Before, Text: shorten(item.Name, 600), After: item.After,
	}
	if f.Kind == MapUntested {
		return card
	}
	s := &p.sentences[p.sentenceAt[f.Place]]
	if !strings.Contains(card.Before+card.Text, s.topic) {
		card.Heading += " > " + s.topic
	}
	query := slices.Clone(s.query)
	p.tests.weigh(query)
	var shown []string
	for i, at := range p.Near(f) {
		count := 2
		if i == 0 {
			count = 3
		}
		telling := p.tellingLines(p.linesOfTest(at, linesOf(p.files[at.File].Path)), query, count)
		test := CardTest{Test: p.location(at) + " " + p.shortTitle(at)}
		if at.Item == WholeFile {
			if len(telling) == 0 {
				continue
			}
			test.Test = fmt.Sprintf("%s:%d %s", p.location(at), telling[0].number, OutsideTests)
		}
		for _, l := range telling {
			if !slices.Contains(shown, l.text) { // Tests of one kind often share lines.
				test.Lines = append(test.Lines, l.text)
			}
		}
		shown = append(shown, test.Lines...)
		card.Tests = append(card.Tests, test)
	}
	card.InNoTest, card.NotInCode = p.missingWords(s)
	return card
}

// shortTitle leaves out a test's outermost suites if its title is long, since its own name says most.
func (p *Project) shortTitle(at Place) string {
	const limit = 100
	title := p.title(at)
	for len(title) > limit && strings.Contains(title, " > ") {
		_, title, _ = strings.Cut(title, " > ")
	}
	return shorten(title, limit)
}

func (p *Project) missingWords(s *sentence) (inNoTest, notInCode string) {
	var words, names []string
	var named []term
	for _, n := range s.names {
		named = append(named, n.forms...)
		if slices.ContainsFunc(n.forms, p.tests.has) {
			continue
		}
		words = append(words, n.text)
		named = append(named, n.parts...) // The name shows them already.
		if p.notInCode[n.text] {
			names = append(names, n.text)
		}
	}
	for _, w := range s.words {
		if !p.tests.has(w.term) && !slices.Contains(named, w.term) {
			words = append(words, w.text)
		}
	}
	return shorten(strings.Join(words, " "), 120), shorten(strings.Join(names, " "), 120)
}

func (p *Project) moduleCard(f Finding) Card {
	var names []string
	for item := range definitions(p.files[f.File]) {
		names = append(names, item.Name)
	}
	card := Card{Module: p.files[f.File].Path, Defines: shorten(strings.Join(names, " "), 200)}
	for _, at := range p.Near(f) {
		card.Docs = append(card.Docs, p.location(at)+" "+shorten(p.item(at).Name, 160))
	}
	return card
}
