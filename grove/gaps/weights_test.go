//go:build measure

package gaps

import (
	"math"
	"slices"
	"testing"
)

// example is a labelled sentence or module.
type example struct {
	project string
	signals []signal // nil if a rule passes it over
	certain bool     // a rule reports it
	isGap   bool
}

// TestWeights fits the weights of the signals to the tuning set, and fails if the code has others. It also scores each
// project with weights that were fitted without it, which is the figure by which to judge a change.
func TestWeights(t *testing.T) {
	var claims, modules []example
	for _, s := range loadSet(t, "tuning") {
		p := newProject(s.files, &Notes{DeclaredSkipped: map[string]int{}})
		judged, tr := map[entry]example{}, p.vocabulary.translator()
		for _, c := range p.claims {
			v := p.judge(c)
			judged[entry{int32(c.file), int32(c.item)}] = example{signals: v.signals, certain: v.isCertain()}
		}
		for id, module := range p.modules.entries {
			judged[module] = example{signals: p.judgeModule(id, tr)}
		}
		for _, l := range s.labels {
			e := judged[entry{int32(l.file), int32(l.item)}]
			if e.project, e.isGap = s.name, l.isGap(); l.item < 0 {
				modules = append(modules, e)
			} else {
				claims = append(claims, e)
			}
		}
	}
	t.Run(DeclaredUntested, func(t *testing.T) { checkWeights(t, claims, untestedChance) })
	t.Run(ActualUndocumented, func(t *testing.T) { checkWeights(t, modules, undocumentedChance) })
}

func checkWeights(t *testing.T, examples []example, threshold float64) {
	t.Helper()
	inCode := slices.Clone(examples[slices.IndexFunc(examples, func(e example) bool { return e.signals != nil })].signals)
	fitted := fit(examples, "")
	for i, s := range inCode {
		if math.Abs(fitted[i]-s.weight) > 0.01 {
			t.Errorf("%q should weigh %+.2f", s.name, fitted[i])
		}
	}
	without := map[string][]float64{}
	for _, from := range []float64{threshold - 0.05, threshold, threshold + 0.05, 0.5} {
		total := scores{}
		for _, e := range examples {
			if without[e.project] == nil {
				without[e.project] = fit(examples, e.project)
			}
			total.count("", e.certain || e.chance(without[e.project]) >= from, e.isGap)
		}
		t.Logf("each project left out, from a chance of %.2f: %s", from, total[""])
	}
}

// chance gives the signals these weights.
func (e example) chance(weights []float64) float64 {
	for i := range e.signals {
		e.signals[i].weight = weights[i]
	}
	return chance(e.signals)
}

// fit is a logistic regression by coordinate descent. A ridge keeps all weights but the constant one small.
func fit(examples []example, leftOut string) []float64 {
	const ridge = 0.5
	examples = slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return e.signals == nil || e.project == leftOut })
	weights := make([]float64, len(examples[0].signals))
	for range 400 {
		for i := range weights {
			slope, curve := -ridge*weights[i]*oneIf(i > 0), ridge
			for _, e := range examples {
				p, value := e.chance(weights), e.signals[i].value
				slope += (oneIf(e.isGap) - p) * value
				curve += p * (1 - p) * value * value
			}
			weights[i] += slope / curve
		}
	}
	return weights
}
