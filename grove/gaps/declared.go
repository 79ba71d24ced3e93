package gaps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

// These were chosen on the tuning set. See match for what a score is.
const (
	testedScore = 0.7 // below it, the nearest test is no match
	sureScore   = 0.9 // what is asked where there is other evidence of a gap
	proseWeight = 0.2 // of a word that neither code nor tests know
)

// verdict is what the code and the tests make of a claim.
type verdict struct {
	untested, unseen bool
	missing          []string // the claim's names that the code has and no test does
	test, module     match
}

func (p *project) inTests(t term) bool { return p.tests.has(t) || p.helpers.has(t) }

// weigh favours words that few sentences use, and finds the nearest module. It then discounts the words that
// neither code nor tests know, which are mostly prose, and finds the nearest test.
func (p *project) weigh(c claim) verdict {
	for i := range c.words {
		c.words[i].weight = p.texts.rarity(c.words[i].term)
	}
	module := p.modules.best(c.words)
	for i, w := range c.words {
		if !p.modules.has(w.term) && !p.inTests(w.term) {
			c.words[i].weight *= proseWeight
		}
	}
	return verdict{test: p.tests.best(c.words), module: module}
}

// judge goes by a claim's names where it has any, because a test that exercises an option has to spell it.
// Otherwise it goes by how much of the claim the nearest test covers.
func (p *project) judge(c claim) verdict {
	v := p.weigh(c)
	tested, absent := false, false
	for i, n := range c.names {
		if p.isEverywhere(n) {
			continue
		}
		isSubject := i == 0 && c.hasSubject
		switch {
		case p.inTests(n.whole) || p.tests.hasAll(n.parts):
			tested = true
		case p.modules.has(n.whole) || p.modules.hasAll(n.parts):
			v.missing = append(v.missing, n.text)
		case isSubject || strings.HasPrefix(n.text, "--"): // any other may belong to another program
			absent = true
		}
		if isSubject {
			break
		}
	}
	byOneWord := len(v.test.shared) < 2 && len(c.words) > 3
	doubtful, verb := v.test.score < sureScore || byOneWord, c.words[0].term
	switch {
	case tested:
	case len(v.missing) > 0:
		v.untested = true
	case absent, doubtful && v.module.score < sureScore && !c.loose:
		v.untested, v.unseen = true, true
	case p.files[c.file].Items[c.item].Reason == scan.ReasonVerb && !p.inTests(verb):
		v.untested = doubtful || p.symbols.has(verb)
	default:
		v.untested = v.test.score < testedScore || byOneWord
	}
	return v
}

// isEverywhere reports whether a name is one word that a tenth of the sentences have, as the project's own name is.
func (p *project) isEverywhere(n name) bool {
	return len(n.parts) == 1 && n.text[0] != '-' && len(p.texts.postings[n.parts[0]]) > 4+len(p.texts.entries)/10
}

func (p *project) declared() []Finding {
	var untested, unseen []Finding
	for _, c := range p.claims {
		v := p.judge(c)
		if !v.untested {
			continue
		}
		evidence := p.evidence(c)
		if v.unseen {
			unseen = append(unseen, p.finding(DeclaredUnseen, "No module or symbol name overlaps this declared statement", c, evidence))
		}
		evidence.NearestTest, evidence.UntestedNames = p.nearest(v.test), v.missing
		evidence.SeenInActual, evidence.ActualTokens = new(!v.unseen), v.module.shared
		untested = append(untested, p.finding(DeclaredUntested, "No test name overlaps this declared statement", c, evidence))
	}
	surestFirst := func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Evidence.Class, b.Evidence.Class), min(1, len(b.Evidence.UntestedNames))-min(1, len(a.Evidence.UntestedNames)))
	}
	slices.SortStableFunc(untested, surestFirst)
	slices.SortStableFunc(unseen, surestFirst)
	return append(untested, unseen...)
}

func (p *project) evidence(c claim) Evidence {
	item := &p.files[c.file].Items[c.item]
	e := Evidence{
		SourcePath: p.files[c.file].Path, SourceLine: item.Line, Class: item.Class, ClassReason: item.Reason,
		NearestSymbol: p.nearest(p.symbols.best(c.words)),
	}
	weightiestFirst := slices.SortedStableFunc(slices.Values(c.words), func(a, b word) int { return cmp.Compare(b.weight, a.weight) })
	for _, w := range weightiestFirst[:min(len(c.words), maxTokens)] {
		e.Tokens = append(e.Tokens, w.text)
	}
	return e
}

const maxTokens = 12

func (p *project) finding(kind, lead string, c claim, e Evidence) Finding {
	if e.Class == scan.ClassLimit {
		lead = "[limit] " + lead
	}
	summary := fmt.Sprintf(`%s: "%s" (%s:%d)`, lead, excerpt(p.files[c.file].Items[c.item].Name), e.SourcePath, e.SourceLine)
	return Finding{Kind: kind, Summary: summary, Evidence: e, File: c.file, Item: c.item}
}

func (p *project) nearest(m match) *Nearest {
	if len(m.shared) == 0 {
		return nil
	}
	item := &p.files[m.file].Items[m.item]
	name := item.Name
	if item.Parent != "" {
		name = item.Parent + " > " + name
	}
	return &Nearest{Name: name, Path: p.files[m.file].Path, Line: item.Line, Shared: m.shared}
}

func excerpt(text string) string {
	if runes := []rune(text); len(runes) > 160 {
		return string(runes[:159]) + "…"
	}
	return text
}

func (p *project) markedUntested() (findings []Finding) {
	for _, f := range p.order {
		file := &p.files[f]
		for i := range file.Items {
			if item := &file.Items[i]; slices.Contains(item.Labels, scan.LabelUntested) {
				findings = append(findings, Finding{
					Kind: MapUntested, File: f, Item: i,
					Summary:  fmt.Sprintf(`Map marks this as untested: "%s" (%s:%d)`, excerpt(item.Name), file.Path, item.Line),
					Evidence: Evidence{SourcePath: file.Path, SourceLine: item.Line, Heading: item.Parent, Labels: item.Labels, Text: item.Name},
				})
			}
		}
	}
	return findings
}
