package gaps

import (
	"math"
	"slices"

	"agent-intercom/grove/scan"
)

// addModules indexes the definitions, and finds out which of the sentences' names the code lacks.
func (p *Project) addModules() {
	tr, inNames := p.translator, p.termsOfNames()
	addToModule := func(terms []term) {
		p.modules.add(slices.DeleteFunc(terms, func(t term) bool { return t == unknown || !inNames[t] }), inName)
	}
	items := 0
	for _, file := range p.files {
		items += len(file.Items)
	}
	p.symbols.entries = make([]Place, 0, items)
	for _, f := range p.order {
		file := p.files[f]
		if file.Role != scan.RoleModule || isAuxiliary(file.Path) {
			continue
		}
		p.modules.begin(Place{f, WholeFile})
		addToModule(tr.terms(file.Words))
		addToModule(tr.termsOfName(stem(file.Path)))
		for i := range file.Items {
			if item := &file.Items[i]; item.Kind != scan.KindTest {
				p.symbols.begin(Place{f, i})
				p.symbols.add(tr.terms(item.Words), inName)
			}
		}
	}
	for i := range p.sentences {
		for _, n := range p.sentences[i].names {
			if !p.isInCode(n) {
				p.notInCode[n.text] = true
			}
		}
	}
}

// termsOfNames says of each term whether it belongs to an option or identifier. Only those are looked for in whole modules.
func (p *Project) termsOfNames() []bool {
	inNames := make([]bool, len(p.vocabulary.byStem))
	for i := range p.sentences {
		for _, n := range p.sentences[i].names {
			for _, t := range slices.Concat(n.forms, n.parts) {
				inNames[t] = true
			}
		}
	}
	return inNames
}

// isInCode takes the code to have every short option, since single letters are not indexed there.
func (p *Project) isInCode(n name) bool {
	return isShortOption(n.text) || slices.ContainsFunc(n.forms, p.modules.has) || p.modules.hasAll(n.parts)
}

func (p *Project) addTests() {
	tr := p.vocabulary.translator() // addModules is using the project's.
	// A long title or body has many words by chance, so each counts for less.
	const usualTitle, usualBody = 6, 30 // distinct words
	add := func(terms []term, strength float32, usual int) {
		p.tests.add(terms, strength*float32(math.Pow(float64(usual)/float64(max(usual, len(terms))), 0.25)))
	}
	for _, f := range p.order {
		file := p.files[f]
		if file.Role == scan.RoleTest {
			p.tests.begin(Place{f, WholeFile})
			p.testLines = append(p.testLines, lineRange{})
			add(tr.terms(file.Words), inHelpers, usualBody)
		}
		fileName := slices.Clone(tr.termsOfName(stem(file.Path)))
		for i := range file.Items {
			if item := &file.Items[i]; item.Kind == scan.KindTest && item.Digest != 0 {
				p.tests.begin(Place{f, i})
				p.testLines = append(p.testLines, lineRange{item.Start, item.End})
				p.tests.add(fileName, inFileName)
				add(tr.termsOfName(item.Name+" "+item.Parent), inName, usualTitle)
				add(tr.terms(item.Words), inBody, usualBody)
			}
		}
	}
}
