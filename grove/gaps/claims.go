package gaps

import (
	"math"
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

const (
	untestedChance = 0.22 // from which a claim is reported; precision and recall are level there
	foreignShare   = 0.5  // of a claim's words; if the project knows fewer, the claim may be about nothing in it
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

// touchedShare is the part of the words common to documents and code that tests have too. It is never 0.
func (p *project) touchedShare() float64 {
	touched, common := 1.0, 2.0
	for t := range term(len(p.modules.postings)) {
		if p.modules.has(t) {
			touched, common = touched+oneIf(p.inTests(t)), common+1
		}
	}
	return touched / common
}

func (p *project) judge(c claim) verdict {
	p.weigh(c.words)
	p.weigh(c.heading)
	v := verdict{module: p.modules.best(c.words), test: p.tests.best(c.words)}

	item, known := &p.files[c.file].Items[c.item], share(termsOf(c.words), p.knows)
	hasVerb, verb := item.Reason == scan.ReasonVerb, c.words[0].term
	isManual := inManual(p.files[c.file].Path, item.Parent)
	v.missing, v.unseen = p.trace(c)
	namesUntested := len(v.missing) > 0 || v.unseen
	subjectUntested := namesUntested && c.startsWithName || hasVerb && p.symbols.has(verb) && !p.inTests(verb)
	if len(c.names) == 0 && !isLoose(item.Name) {
		v.unseen = known == 0 || known < foreignShare && (hasVerb || isManual)
	}
	if len(v.test.shared) == len(c.words) && !namesUntested {
		return v // one test has every word
	}
	v.signals = []signal{
		{-3.14, "any claim", 1},
		{+1.11, "it names something that no test does", oneIf(namesUntested)},
		{+2.93, "it starts with that name, or with a verb that only the code has", oneIf(subjectUntested)},
		{+2.30, "the share of its words that the project knows", known},
		{+0.65, "it makes a promise", oneIf(strings.HasPrefix(item.Reason, scan.ReasonPromise))},
		{+0.54, "it stands in the manual", oneIf(isManual)},
		{-0.94, "its match with a test's title", p.titles.best(c.words).score},
		{-0.87, "its match with a whole test", v.test.score},
		{-0.81, "its heading's match with a test's title", p.titles.best(c.heading).score},
		{-0.87, "the log of the share of the project that tests touch", math.Log(p.touched)},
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
// those that only the code has or, if there are none, whether the code lacks one that it should have.
// One tested name clears the claim, and a subject speaks for the names after it.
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
		case p.modules.has(n.whole) || p.modules.hasAll(n.parts):
			missing = append(missing, n.text)
		case strings.HasPrefix(n.text, "--"):
			absent = true
		case len(n.parts) > 1 && !strings.ContainsAny(n.text, ".-"): // else it is as likely a value, or another's
			absent = absent || isSubject || !p.inSamples[spelling(n.text)] // a sample may define it
		}
		if isSubject {
			break
		}
	}
	return missing, absent && len(missing) == 0
}

// isEverywhere reports whether a name is one word that a tenth of the sentences have, as the project's own name is.
func (p *project) isEverywhere(n name) bool {
	return len(n.parts) == 1 && n.text[0] != '-' && len(p.texts.postings[n.parts[0]]) > 4+len(p.texts.entries)/10
}

// inManual reports whether a sentence's file or headings say that it describes the use of the project.
func inManual(file, headings string) bool {
	return strings.Contains(strings.ToLower(headings), "how to") ||
		hasWord(file+" "+headings, "usage", "api", "option", "options", "feature", "features", "config", "configuration")
}

// isLoose reports whether a sentence leans on those around it or speaks to the reader, so the code need not echo it.
func isLoose(text string) bool {
	return hasWord(text, "this", "these", "they", "you", "your", "also", "some", "many")
}

func hasWord(text string, words ...string) bool {
	return slices.ContainsFunc(scan.Words(text), func(word string) bool { return slices.Contains(words, word) })
}
