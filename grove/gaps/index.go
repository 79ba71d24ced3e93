package gaps

import (
	"cmp"
	"math"
	"slices"
)

// index finds the entries that share most with a query. It lists entries only under the terms that the documents use.
type index struct {
	entries  []Place
	postings [][]posting // by term
	scores   []float32   // by entry; made by the first search, and all zero between searches

	// A scan searches once for each sentence, so these buffers serve every search.
	query []word
	ids   []int32
}

// posting says how strongly an entry has a term: 1 in its name, less elsewhere.
type posting struct {
	entry    int32
	strength float32
}

// maxCandidates bounds the entries that a search weighs, so that its cost does not grow with the project.
// They are drawn from the query's rarest terms first.
const maxCandidates = 128

func (x *index) grow(terms int) {
	x.postings = append(x.postings, make([][]posting, terms-len(x.postings))...)
}

func (x *index) begin(at Place) { x.entries = append(x.entries, at) }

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
	total := float64(len(x.entries) + 4) // The margin keeps a word of a tiny project from counting for nothing.
	if len(x.postings[t]) <= 1 {
		return 1
	}
	return float32(1 - math.Log(float64(len(x.postings[t])))/math.Log(total))
}

func (x *index) strength(t term, id int32) float32 {
	list := x.postings[t]
	// A scan spends much of its time here, and this is several times faster than slices.BinarySearchFunc.
	for len(list) > 1 {
		half := len(list) / 2
		if list[half].entry <= id {
			list = list[half:]
		} else {
			list = list[:half]
		}
	}
	if len(list) == 1 && list[0].entry == id {
		return list[0].strength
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

// word is a term of a query, and how much it counts.
type word struct {
	text   string
	term   term
	weight float32
}

// weigh makes each word of a query count for more the fewer entries have it.
func (x *index) weigh(query []word) {
	for i := range query {
		query[i].weight *= x.rarity(query[i].term)
	}
}

// onceShown is the share of its weight that a word keeps after an entry has been chosen for it.
// Later choices then favour what the earlier ones lack.
const onceShown = 0.6

// nearest returns up to count entries, the best first, passing over any that repeats an earlier choice. repeats may be nil.
func (x *index) nearest(query []word, count int, repeats func(a, b int32) bool) (chosen []int32) {
	x.query = slices.DeleteFunc(append(x.query[:0], query...), func(w word) bool { return !x.has(w.term) })
	query = x.query
	x.weigh(query)
	slices.SortFunc(query, func(a, b word) int { return x.byFrequency(a.term, b.term) })
	candidates := x.candidates(query)
	for len(chosen) < count && len(candidates) > 0 {
		best := x.best(query, candidates)
		chosen = append(chosen, best)
		if len(chosen) == count {
			break
		}
		candidates = slices.DeleteFunc(candidates, func(id int32) bool { return id == best || repeats != nil && repeats(id, best) })
		for i, w := range query {
			if x.strength(w.term, best) > 0 {
				query[i].weight *= onceShown
			}
		}
	}
	return chosen
}

// candidates takes a query that has its rarest words first. The result holds until the next search.
func (x *index) candidates(query []word) []int32 {
	if x.scores == nil {
		x.scores = make([]float32, len(x.entries))
	}
	x.ids = x.ids[:0]
	for _, w := range query {
		for _, p := range x.postings[w.term] {
			if len(x.ids) == maxCandidates {
				break
			}
			if x.scores[p.entry] == 0 {
				x.scores[p.entry] = 1
				x.ids = append(x.ids, p.entry)
			}
		}
	}
	x.reset(x.ids, 0)
	return x.ids
}

func (x *index) reset(ids []int32, score float32) {
	for _, id := range ids {
		x.scores[id] = score
	}
}

func (x *index) best(query []word, candidates []int32) int32 {
	x.reset(candidates, 1) // A score above 0 marks a candidate.
	defer x.reset(candidates, 0)
	for _, w := range query {
		list := x.postings[w.term]
		if len(list) > 16*len(candidates) {
			for _, id := range candidates {
				x.scores[id] += w.weight * x.strength(w.term, id)
			}
			continue
		}
		for _, p := range list {
			if x.scores[p.entry] > 0 {
				x.scores[p.entry] += w.weight * p.strength
			}
		}
	}
	best := candidates[0]
	for _, id := range candidates {
		if x.scores[id] > x.scores[best] || x.scores[id] == x.scores[best] && id < best {
			best = id
		}
	}
	return best
}

// coverage is the share of the query's weight that an entry has.
func (x *index) coverage(query []word, id int32) float32 {
	var shared, total float32
	for _, w := range query {
		weight := w.weight * x.rarity(w.term)
		shared += weight * x.strength(w.term, id)
		total += weight
	}
	if total == 0 {
		return 0
	}
	return shared / total
}
