package gaps

import (
	"cmp"
	"math"
	"slices"
)

// index finds the entry that covers most of a claim. It lists entries only under the terms that the documents use.
type index struct {
	entries  []entry
	postings [][]posting // by term
	scores   []float32   // by entry; all zero between searches
	peaks    []float32   // by entry: the most weight that it has shared with any search
}

// entry is a sentence, a test, a symbol or, with item -1, a whole file.
type entry struct{ file, item int32 }

// posting says how strongly an entry has a term: 1 in its name, less elsewhere.
type posting struct {
	entry    int32
	strength float32
}

// maxCandidates bounds the entries that a search weighs, so that its cost does not grow with the project.
// They are drawn from the claim's rarest terms first.
const maxCandidates = 128

func newIndex(terms int) *index { return &index{postings: make([][]posting, terms)} }

func (x *index) grow(terms int) {
	x.postings = append(x.postings, make([][]posting, terms-len(x.postings))...)
}

func (x *index) begin(file, item int) {
	x.entries, x.scores, x.peaks = append(x.entries, entry{int32(file), int32(item)}), append(x.scores, 0), append(x.peaks, 0)
}

// add gives terms to the entry last begun.
func (x *index) add(terms []term, strength float32) {
	id := int32(len(x.entries) - 1)
	for _, t := range terms {
		if t == unknown {
			continue
		}
		list := x.postings[t]
		if last := len(list) - 1; last >= 0 && list[last].entry == id {
			list[last].strength = max(list[last].strength, strength)
		} else {
			x.postings[t] = append(list, posting{id, strength})
		}
	}
}

// rarity is 1 for a term that at most one entry has, and falls towards 0 for one that all have.
func (x *index) rarity(t term) float32 {
	total := float64(len(x.entries) + 4)
	return float32(math.Log(total/float64(max(1, len(x.postings[t])))) / math.Log(total))
}

func (x *index) strength(t term, id int32) float32 {
	list := x.postings[t]
	if at, ok := slices.BinarySearchFunc(list, id, func(p posting, id int32) int { return cmp.Compare(p.entry, id) }); ok {
		return list[at].strength
	}
	return 0
}

func (x *index) has(t term) bool { return t >= 0 && len(x.postings[t]) > 0 }

// hasAll reports whether one entry has every term.
func (x *index) hasAll(terms []term) bool {
	if len(terms) == 0 || slices.ContainsFunc(terms, func(t term) bool { return !x.has(t) }) {
		return false
	}
	list := x.postings[slices.MinFunc(terms, x.byFrequency)]
	return slices.ContainsFunc(list[:min(len(list), maxCandidates)], func(p posting) bool {
		return !slices.ContainsFunc(terms, func(t term) bool { return x.strength(t, p.entry) == 0 })
	})
}

func (x *index) byFrequency(a, b term) int {
	return cmp.Compare(len(x.postings[a]), len(x.postings[b]))
}

// match is the best entry for a claim.
type match struct {
	entry
	// score is the share of the claim's weight that the entry has, times the square root of the number of words:
	// the longer a sentence, the less of it any one entry can be expected to repeat.
	score  float64
	shared []string // the claim's words that it has; empty if no entry has any
}

func (x *index) best(words []word) match {
	candidates := x.candidates(words)
	if len(candidates) == 0 {
		return match{}
	}
	var total float32
	for _, w := range words {
		weight, list := w.weight*x.rarity(w.term), x.postings[w.term]
		total += weight
		if len(list) > 8*len(candidates) {
			for _, id := range candidates {
				x.scores[id] += weight * x.strength(w.term, id)
			}
			continue
		}
		for _, p := range list {
			if x.scores[p.entry] > 0 {
				x.scores[p.entry] += weight * p.strength
			}
		}
	}
	id := slices.MaxFunc(candidates, func(a, b int32) int { return cmp.Or(cmp.Compare(x.scores[a], x.scores[b]), cmp.Compare(b, a)) })
	m := match{entry: x.entries[id], score: float64((x.scores[id]-1)/total) * math.Sqrt(float64(len(words)))}
	for _, w := range words {
		if x.strength(w.term, id) > 0 {
			m.shared = append(m.shared, w.text)
		}
	}
	for _, id := range candidates {
		x.peaks[id], x.scores[id] = max(x.peaks[id], x.scores[id]-1), 0
	}
	return m
}

// candidates marks each one with a score of 1.
func (x *index) candidates(words []word) (ids []int32) {
	rarestFirst := slices.SortedStableFunc(slices.Values(words), func(a, b word) int { return x.byFrequency(a.term, b.term) })
	for _, w := range rarestFirst {
		for _, p := range x.postings[w.term] {
			if len(ids) == maxCandidates {
				return ids
			}
			if x.scores[p.entry] == 0 {
				x.scores[p.entry] = 1
				ids = append(ids, p.entry)
			}
		}
	}
	return ids
}
