package gaps

import (
	"cmp"
	"math"
	"slices"
)

// index finds the entry that covers most of a claim. It lists entries only under the terms that some claim uses.
type index struct {
	entries  []entry
	postings [][]posting // by term
	scores   []float32   // by entry; all zero between searches
}

// entry is a test, a symbol or a module.
type entry struct{ file, item int32 }

// posting says how strongly an entry has a term: 1 in its name, less elsewhere.
type posting struct {
	entry    int32
	strength float32
}

// maxPostings bounds the entries that one term brings into a search, so that its cost does not grow with the project.
const maxPostings = 64

func newIndex(terms int) *index { return &index{postings: make([][]posting, terms)} }

func (x *index) begin(file, item int) { x.entries = append(x.entries, entry{int32(file), int32(item)}) }

// add gives terms to the entry last begun.
func (x *index) add(terms []term, strength float32) {
	id := int32(len(x.entries) - 1)
	for _, t := range terms {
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

// match is the best entry for a claim.
type match struct {
	entry
	cover  float32 // the share of the claim's weight that the entry has
	shared []int   // indexes of the claim's words; empty if no entry has any
}

func (x *index) best(words []word) match {
	if x.scores == nil {
		x.scores = make([]float32, len(x.entries))
	}
	var (
		candidates []int32
		total      float32
	)
	for _, w := range words {
		list := x.postings[w.term]
		for _, p := range list[:min(len(list), maxPostings)] {
			if x.scores[p.entry] == 0 {
				x.scores[p.entry] = math.SmallestNonzeroFloat32
				candidates = append(candidates, p.entry)
			}
		}
	}
	for _, w := range words {
		weight := w.weight * x.rarity(w.term)
		total += weight
		for _, id := range candidates {
			x.scores[id] += weight * x.strength(w.term, id)
		}
	}
	if len(candidates) == 0 {
		return match{}
	}
	id := slices.MaxFunc(candidates, func(a, b int32) int { return cmp.Or(cmp.Compare(x.scores[a], x.scores[b]), cmp.Compare(b, a)) })
	m := match{entry: x.entries[id], cover: x.scores[id] / total}
	for i, w := range words {
		if x.strength(w.term, id) > 0 {
			m.shared = append(m.shared, i)
		}
	}
	for _, id := range candidates {
		x.scores[id] = 0
	}
	return m
}
