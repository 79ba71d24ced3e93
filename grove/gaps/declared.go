package gaps

import (
	"cmp"
	"fmt"
	"slices"

	"agent-intercom/grove/scan"
)

// declared returns the findings about claims: behaviours before limits, then the likeliest first.
func (p *project) declared() []Finding {
	type gap struct {
		claim
		verdict
	}
	var all []gap
	for _, c := range p.claims {
		if v := p.judge(c); v.isCertain() || chance(v.signals) >= untestedChance {
			all = append(all, gap{c, v})
		}
	}
	class := func(g gap) string { return p.files[g.file].Items[g.item].Class }
	slices.SortStableFunc(all, func(a, b gap) int {
		return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(chance(b.signals), chance(a.signals)))
	})
	var untested, unseen []Finding
	for _, g := range all {
		evidence := p.evidence(g.claim)
		if g.unseen {
			unseen = append(unseen, p.finding(DeclaredUnseen, "No module or symbol name overlaps this declared statement", g.claim, evidence))
		}
		evidence.NearestTest, evidence.UntestedNames = p.nearest(g.test), g.missing
		evidence.SeenInActual, evidence.ActualTokens = new(!g.unseen), g.module.shared
		untested = append(untested, p.finding(DeclaredUntested, "No test name overlaps this declared statement", g.claim, evidence))
	}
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
