package gaps

import "math"

// signal is one piece of evidence for a finding. Its weight is in log-odds: a logistic regression over the tuning set
// chose it, and TestWeights repeats that fit.
type signal struct {
	weight float64
	name   string
	value  float64
}

// chance estimates how likely the finding is to be right. Without signals there is no finding.
func chance(signals []signal) float64 {
	if signals == nil {
		return 0
	}
	var sum float64
	for _, s := range signals {
		sum += s.weight * s.value
	}
	return 1 / (1 + math.Exp(-sum))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// share is the part of the terms that pass, or 0 if there are none.
func share(terms []term, passes func(term) bool) float64 {
	var passed float64
	for _, t := range terms {
		passed += oneIf(passes(t))
	}
	return passed / float64(max(1, len(terms)))
}
