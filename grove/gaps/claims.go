package gaps

import (
	"math"
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

const (
	untestedChance = 0.2 // from which a claim is reported; precision and recall are level there
	foreignShare   = 0.5 // of a claim's words; if the project knows fewer, the claim may be about nothing in it
)

// verdict is what the code and the tests make of a claim.
type verdict struct {
	signals      []signal // that it is a real claim and no test exercises it; nil if one does
	unseen       bool
	missing      []string // its names that the code has and no test does
	test, module match
}

// isCertain reports whether the claim is reported whatever its chance.
func (v verdict) isCertain() bool { return v.unseen || len(v.missing) > 0 }

func (p *project) inTests(t term) bool { return p.tests.has(t) || p.helpers.has(t) }

func (p *project) knows(t term) bool { return p.modules.has(t) || p.inTests(t) }

// lacksTitle reports whether the code has a term that no test is named after.
func (p *project) lacksTitle(t term) bool { return p.modules.has(t) && !p.titles.has(t) }

func (p *project) judge(c claim) verdict {
	p.weigh(c.words)
	v := verdict{module: p.modules.best(c.words), test: p.tests.best(c.words)}
	v.missing, v.unseen = p.trace(c)

	item, terms := &p.files[c.file].Items[c.item], termsOf(c.words)
	hasVerb := item.Reason == scan.ReasonVerb
	namesUntested := len(v.missing) > 0 || v.unseen
	subjectUntested := namesUntested && c.startsWithName && !p.isEverywhere(c.names[0]) ||
		hasVerb && p.symbols.has(terms[0]) && !p.inTests(terms[0])
	if len(c.names) == 0 && countWords(item.Name, looseWords) == 0 {
		known := share(terms, p.knows)
		v.unseen = known == 0 || known < foreignShare && hasVerb
	}
	if len(v.test.shared) == len(c.words) && !namesUntested {
		return v // one test has every word
	}
	v.signals = []signal{
		{-2.56, "any claim", 1},
		{+1.11, "it names something that no test does", oneIf(namesUntested)},
		{+2.35, "it starts with that name, or with a verb that only the code has", oneIf(subjectUntested)},
		{+1.78, "the share of its words that the code has and no test's title does", share(terms, p.lacksTitle)},
		{+0.63, "its words that mark a detail", countWords(item.Name, detailWords)},
		{-0.75, "its match with one test", v.test.score},
		{-0.53, "the log of the tests for each definition", math.Log(float64(len(p.tests.entries)+1) / float64(len(p.symbols.entries)+1))},
	}
	return v
}

// weigh favours the words that few sentences use.
func (p *project) weigh(words []word) {
	for i, w := range words {
		words[i].weight = p.texts.rarity(w.term)
	}
}

// trace looks for a claim's names, because a test that exercises an option or a function has to spell it. It returns
// those that only the code has or, if there are none, whether the code lacks one that it should have. The code is taken
// to have every short option. One tested name clears the claim, and a subject speaks for the names after it.
func (p *project) trace(c claim) (missing []string, absent bool) {
	for i, n := range c.names {
		if p.isEverywhere(n) {
			continue
		}
		isSubject := i == 0 && c.hasSubject
		switch {
		case p.inTests(n.whole) || p.titles.hasAll(n.parts):
			return nil, false
		case n.text[0] != '-' && strings.Contains(n.text, "-"), strings.HasSuffix(n.text, "_"): // a package, or a link
		case isShortOption(n.text) || p.modules.has(n.whole) || p.modules.hasAll(n.parts):
			missing = append(missing, n.text)
		case strings.HasPrefix(n.text, "--"):
			absent = true
		case len(n.parts) > 1 && !strings.ContainsAny(n.text, ".-"): // else it is as likely a value, or another's
			absent = absent || isSubject || !p.inSamples[spelling(n.text)] // a sample may define it
		}
		if isSubject && !isShortOption(n.text) { // its long form may follow
			break
		}
	}
	return missing, absent && len(missing) == 0
}

// isEverywhere reports whether a name is one word that a tenth of the sentences have, as the project's own name is.
func (p *project) isEverywhere(n name) bool {
	return len(n.parts) == 1 && n.text[0] != '-' && len(p.texts.postings[n.parts[0]]) > 4+len(p.texts.entries)/10
}

var (
	// A sentence with one of these leans on those around it or speaks to the reader, so the code need not echo it.
	looseWords = strings.Fields("this these they you your also some many")
	// These mark a condition, an exception or a default, which tests pass over more often than the main path.
	detailWords = strings.Fields("if when unless otherwise will note not no never cannot don doesn isn won default defaults")
)

func countWords(text string, among []string) (count float64) {
	for _, word := range scan.Words(text) {
		count += oneIf(slices.Contains(among, word))
	}
	return count
}
