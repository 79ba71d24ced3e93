package gaps

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"agent-intercom/grove/scan"
)

// How much a word counts in the search for a sentence's tests, by where it stands.
const (
	asName      = 1.5 // an option or identifier, which a test that exercises it has to spell
	inSentence  = 1
	asOtherForm = 1 // -q for --quiet
	inTopic     = 1 // in a heading of a word or two, or in the name that a paragraph is about
	inHeading   = 0.6
	inContext   = 0.4
)

// sentence is one that gets a card.
type sentence struct {
	Place
	topic string // the option or identifier that its paragraph is about, if any
	words []word // those of its own text, and its names
	query []word // the same, and then those of its surroundings
	names []name // its own, or else those that its heading starts with

	isTranslated bool // it stands in a folder such as docs/fr
}

// name is an option or identifier.
type name struct {
	text  string
	forms []term // its words run together, and the same for an option's other forms
	parts []term
}

// topicOf returns the name that a sentence starts with. A sentence that continues another keeps the earlier topic.
func topicOf(item *scan.Item, earlier string) string {
	first, _, _ := strings.Cut(item.Words, " ")
	switch {
	case first != "" && strings.HasPrefix(item.Name, first):
		return first
	case item.Before != "":
		return earlier
	}
	return ""
}

// section is a heading, as the sentences below it see it.
type section struct {
	names string
	words []word
}

func (p *Project) newSection(heading *scan.Item) section {
	weight := float32(inHeading)
	if heading.Level == 1 { // It mostly names the project.
		weight = inContext
	} else if strings.Count(heading.Name, " ") < 2 {
		weight = inTopic
	}
	return section{heading.Words, p.learn(nil, strings.Fields(scan.CodeWords(heading.Name)), weight)}
}

// newSentence takes the words of the sentence's own text, which addText has found.
func (p *Project) newSentence(at Place, words []word, under section, topic string) sentence {
	item := p.item(at)
	s := sentence{Place: at, topic: topic, query: p.scratch[:0]}
	var forms []string
	for text := range strings.FieldsSeq(cmp.Or(item.Words, under.names)) {
		n := name{text: text, parts: termsOf(p.learn(nil, scan.Words(lastPart(text)), 0))}
		spellings := []string{spelling(text)}
		for _, form := range p.otherForms[text] {
			spellings = append(spellings, spelling(form))
		}
		n.forms = termsOf(p.learn(nil, spellings, 0))
		if len(n.forms) > 0 {
			s.names = append(s.names, n)
			s.query = p.learn(s.query, spellings[:1], asName)
			forms = append(forms, spellings[1:]...)
		}
	}
	s.query = addWords(s.query, words...)
	own := len(s.query)
	s.query = p.learn(s.query, forms, asOtherForm)
	for _, text := range slices.Concat(strings.Fields(topic), p.otherForms[topic]) {
		s.query = p.learn(s.query, strings.Fields(scan.CodeWords(" "+text)), inTopic)
	}
	s.query = addWords(s.query, under.words...)
	if item.Before != "" || item.After != "" {
		s.query = p.learn(s.query, strings.Fields(scan.CodeWords(" "+item.Before+" "+item.After)), inContext)
	}
	p.scratch = s.query
	s.query = slices.Clone(s.query)
	s.words = s.query[:own]
	return s
}

// spelling is the same for --log-ip, log_ip and options.logIP. A short option stays as it is, since -v is not -V.
func spelling(name string) string {
	if isShortOption(name) {
		return name
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, lastPart(name))
}

func isShortOption(name string) bool { return len(name) == 2 && name[0] == '-' }

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (p *Project) sentenceFindings() []Finding {
	findings, symbols := make([]Finding, len(p.sentences)), make([]*Nearest, len(p.sentences))
	var searching sync.WaitGroup
	searching.Go(func() { // Each index has its own buffers, so the two can be searched at once.
		for i := range p.sentences {
			for _, id := range p.symbols.nearest(p.sentences[i].words, 1, nil) {
				symbols[i] = p.describe(p.symbols.entries[id])
			}
		}
	})
	for i := range p.sentences {
		s := &p.sentences[i]
		item := p.item(s.Place)
		evidence := Evidence{
			SourcePath: p.files[s.File].Path, SourceLine: item.Line, Class: item.Class, ClassReason: item.Reason,
			UntestedNames: p.untestedNames(s),
		}
		var coverage float32
		for _, id := range p.tests.nearest(s.query, 1, nil) {
			evidence.NearestTest = p.describe(p.tests.entries[id])
			coverage = p.tests.coverage(s.words, id)
		}
		findings[i] = Finding{
			Kind: DeclaredUntested, Place: s.Place, Subject: p.quote(s.Place), Evidence: evidence,
			Rank: rank(item, s.isTranslated, len(evidence.UntestedNames) > 0, coverage),
		}
	}
	searching.Wait()
	for i := range findings {
		findings[i].Evidence.NearestSymbol = symbols[i]
	}
	return findings
}

// The groups into which findings fall, the likeliest gaps first. Each leaves room for a hundred steps.
const (
	rankUntestedName = 100 * iota
	rankClaim
	rankModule
	rankOtherText
	rankAside
	rankLast
)

// rank orders sentences by group, and within it by how little of them the nearest test covers.
func rank(item *scan.Item, isTranslated, hasUntestedName bool, coverage float32) int {
	group := rankOtherText
	switch {
	case item.Reason == scan.ReasonUpkeep || isTranslated:
		group = rankLast
	case item.Reason == scan.ReasonAside || item.Reason == scan.ReasonLink:
		group = rankAside
	case hasUntestedName && item.Class != scan.ClassSetup:
		group = rankUntestedName
	case item.Class == scan.ClassBehaviour || item.Class == scan.ClassLimit:
		group = rankClaim
	}
	return group + int(99*coverage)
}

// untestedNames returns the names that the code has and no test does, in any form.
func (p *Project) untestedNames(s *sentence) (names []string) {
	for _, n := range s.names {
		if !p.notInCode[n.text] && !slices.ContainsFunc(n.forms, p.tests.has) {
			names = append(names, n.text)
		}
	}
	return names
}

func (p *Project) describe(at Place) *Nearest {
	near := &Nearest{Name: p.title(at), Path: p.files[at.File].Path}
	if at.Item != WholeFile {
		near.Line = p.item(at).Line
	}
	return near
}

// OutsideTests is the title of what a test file holds besides its tests.
const OutsideTests = "(outside any test)"

func (p *Project) title(at Place) string {
	if at.Item == WholeFile {
		return OutsideTests
	}
	item := p.item(at)
	if item.Parent == "" {
		return item.Name
	}
	return item.Parent + " > " + item.Name
}
