package gaps

import (
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

// lineLength is the number of characters that a card shows of a line of a test.
const lineLength = 110

// linesOfTest picks a test's lines from those of its file, less the one with its title, which the card has already.
func (p *Project) linesOfTest(at Place, file []string) (lines []string) {
	if at.Item != WholeFile {
		test := p.item(at)
		for n := test.Start; n <= min(test.End, len(file)); n++ {
			if n != test.Line || test.Line == test.End {
				lines = append(lines, file[n-1])
			}
		}
		return lines
	}
	next := 1
	for _, test := range p.files[at.File].Items {
		if test.Start >= next && test.End <= len(file) {
			lines = append(lines, file[next-1:test.Start-1]...)
			next = test.End + 1
		}
	}
	return slices.DeleteFunc(append(lines, file[min(next-1, len(file)):]...), isImport)
}

func isImport(line string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	return slices.Contains([]string{"import", "from", "package", "use"}, first)
}

// tellingLines returns the count lines that show most of the query, in their order. What a test does with a word matters as much as
// that it has the word, so the first check after a chosen line counts too.
func (p *Project) tellingLines(lines []string, query []word, count int) (telling []string) {
	const forACheck = 0.15
	tr := p.vocabulary.translator()
	weights := map[term]float32{}
	for _, w := range query {
		weights[w.term] = w.weight
	}
	terms := make([][]term, len(lines))
	for i, line := range lines {
		terms[i] = slices.Clone(tr.termsOfName(line[:min(len(line), 4*lineLength)]))
	}
	var chosen []int
	for len(chosen) < count {
		best, bestScore, wantsCheck := -1, float32(0), true
		for i, line := range lines {
			if slices.ContainsFunc(chosen, func(other int) bool { return lines[other] == line }) {
				continue
			}
			var score float32
			for _, t := range terms[i] {
				score += weights[t]
			}
			if wantsCheck && (len(chosen) == 0 || i > chosen[0]) && isCheck(line) {
				score += forACheck
				wantsCheck = false
			}
			if score > bestScore {
				best, bestScore = i, score
			}
		}
		if best < 0 {
			break
		}
		chosen = append(chosen, best)
		for _, t := range terms[best] {
			weights[t] /= 4
		}
	}
	slices.Sort(chosen)
	for _, i := range chosen {
		telling = append(telling, shorten(strings.Join(strings.Fields(lines[i]), " "), lineLength))
	}
	return telling
}

var checkWords = []string{"assert", "expect", "expected", "want", "equal", "equals", "should", "raises", "throws", "stdout"}

func isCheck(line string) bool {
	words := scan.Words(line) // A line such as ".assert()" shows nothing.
	return len(words) > 1 && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(checkWords, word) })
}
