package gaps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

const (
	testedCover = 0.3
	seenCover   = 0.3
)

// project is the files of one project, indexed for comparison.
type project struct {
	files                   []scan.File
	order                   []int // of files, shallowest first
	vocabulary              *vocabulary
	claims                  []claim
	tests, symbols, modules *index
}

// claim is a sentence that promises something.
type claim struct {
	file, item int
	words      []word
}

type word struct {
	text   string
	term   term
	weight float32
}

func newProject(files []scan.File, notes *Notes) *project {
	p := &project{files: files, vocabulary: newVocabulary()}
	for i := range files {
		p.order = append(p.order, i)
	}
	slices.SortFunc(p.order, func(a, b int) int {
		return cmp.Or(cmp.Compare(strings.Count(files[a].Path, "/"), strings.Count(files[b].Path, "/")), cmp.Compare(files[a].Path, files[b].Path))
	})
	for _, f := range p.order {
		for i := range files[f].Items {
			switch item := &files[f].Items[i]; item.Class {
			case scan.ClassBehaviour, scan.ClassLimit:
				p.addClaim(f, i)
			case scan.ClassSetup, scan.ClassProse:
				notes.DeclaredSkipped[item.Class]++
			}
		}
	}
	terms := len(p.vocabulary.byStem)
	p.tests, p.symbols, p.modules = newIndex(terms), newIndex(terms), newIndex(terms)
	for _, f := range p.order {
		p.addCode(f)
	}
	return p
}

func (p *project) addClaim(file, item int) {
	c := claim{file: file, item: item}
	for _, text := range scan.Words(p.files[file].Items[item].Name) {
		if t := p.vocabulary.learn(text); t != noTerm && !slices.ContainsFunc(c.words, func(w word) bool { return w.term == t }) {
			c.words = append(c.words, word{text, t, 1})
		}
	}
	if len(c.words) >= 2 {
		p.claims = append(p.claims, c)
	}
}

func (p *project) addCode(f int) {
	file, v := &p.files[f], p.vocabulary
	if file.Role != scan.RoleModule && file.Role != scan.RoleTest {
		return
	}
	if file.Role == scan.RoleModule {
		p.modules.begin(f, -1)
		p.modules.add(v.lookUpName(file.Path), 1)
		p.modules.add(v.lookUp(file.Words), 1)
	}
	for i := range file.Items {
		item, x := &file.Items[i], p.symbols
		if item.Kind == scan.KindTest {
			x = p.tests
		}
		x.begin(f, i)
		x.add(v.lookUpName(item.Name), 1)
		x.add(v.lookUp(item.Words), 0.7)
	}
}

func (p *project) declared() []Finding {
	var untested, unseen []Finding
	for _, c := range p.claims {
		test, module := p.tests.best(c.words), p.modules.best(c.words)
		seen := module.cover >= seenCover
		if test.cover < testedCover {
			f := p.finding(DeclaredUntested, "No test name overlaps this declared statement", c)
			f.Evidence.NearestTest = p.nearest(c, test)
			f.Evidence.SeenInActual, f.Evidence.ActualTokens = &seen, c.texts(module.shared)
			untested = append(untested, f)
		}
		if !seen {
			unseen = append(unseen, p.finding(DeclaredUnseen, "No module or symbol name overlaps this declared statement", c))
		}
	}
	byClass := func(a, b Finding) int { return cmp.Compare(a.Evidence.Class, b.Evidence.Class) }
	slices.SortStableFunc(untested, byClass)
	slices.SortStableFunc(unseen, byClass)
	return append(untested, unseen...)
}

func (c claim) texts(indexes []int) (texts []string) {
	for _, i := range indexes {
		texts = append(texts, c.words[i].text)
	}
	return texts
}

func (p *project) finding(kind, lead string, c claim) Finding {
	file := &p.files[c.file]
	item := &file.Items[c.item]
	if item.Class == scan.ClassLimit {
		lead = "[limit] " + lead
	}
	f := Finding{
		Kind: kind, File: c.file, Item: c.item,
		Summary: fmt.Sprintf(`%s: "%s" (%s:%d)`, lead, excerpt(item.Name), file.Path, item.Line),
		Evidence: Evidence{
			SourcePath: file.Path, SourceLine: item.Line, Class: item.Class, ClassReason: item.Reason,
			NearestSymbol: p.nearest(c, p.symbols.best(c.words)),
		},
	}
	for _, w := range c.words {
		f.Evidence.Tokens = append(f.Evidence.Tokens, w.text)
	}
	return f
}

func (p *project) nearest(c claim, m match) *Nearest {
	if len(m.shared) == 0 {
		return nil
	}
	item := &p.files[m.file].Items[m.item]
	return &Nearest{Name: item.Name, Path: p.files[m.file].Path, Line: item.Line, Shared: c.texts(m.shared)}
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
