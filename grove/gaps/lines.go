package gaps

import (
	"slices"
	"strings"

	"agent-intercom/grove/scan"
)

// lineLength is the number of characters that a card shows of a line of a test.
const lineLength = 110

// line is a line of a test file.
type line struct {
	number int
	text   string
}

// linesOfTest picks a test's lines from those of its file, less the one with its title, which the card has already.
func (p *Project) linesOfTest(at Place, file []string) (lines []line) {
	add := func(first, last int) {
		for n := first; n <= min(last, len(file)); n++ {
			lines = append(lines, line{n, file[n-1]})
		}
	}
	if at.Item != WholeFile {
		test := p.item(at)
		add(test.Start, test.End)
		return slices.DeleteFunc(lines, func(l line) bool { return l.number == test.Line && test.Line != test.End })
	}
	next := 1
	for _, test := range p.files[at.File].Items {
		if test.Start >= next {
			add(next, test.Start-1)
			next = test.End + 1
		}
	}
	add(next, len(file))
	return slices.DeleteFunc(lines, isImport)
}

func isImport(l line) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(l.text), " ")
	return slices.Contains([]string{"import", "from", "package", "use"}, first)
}

// tellingLines returns the count lines that show most of the query, in their order. What a test does with a word matters as much as
// that it has the word, so the first check after a chosen line counts too.
func (p *Project) tellingLines(lines []line, query []word, count int) (telling []line) {
	const forACheck = 0.15
	weights := map[term]float32{}
	for _, w := range query {
		weights[w.term] = w.weight
	}
	terms := make([][]term, len(lines))
	for i, l := range lines {
		terms[i] = slices.Clone(p.translator.termsOfName(l.text[:min(len(l.text), 4*lineLength)]))
	}
	var chosen []int
	for len(chosen) < count {
		best, bestScore, wantsCheck := -1, float32(0), true
		for i, l := range lines {
			if slices.ContainsFunc(chosen, func(other int) bool { return lines[other].text == l.text }) {
				continue
			}
			var score float32
			for _, t := range terms[i] {
				score += weights[t]
			}
			if wantsCheck && (len(chosen) == 0 || i > chosen[0]) && isCheck(l.text) {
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
		telling = append(telling, line{lines[i].number, shorten(strings.Join(strings.Fields(lines[i].text), " "), lineLength)})
	}
	return telling
}

var checkWords = []string{"assert", "expect", "expected", "want", "equal", "equals", "should", "raises", "throws", "stdout"}

func isCheck(text string) bool {
	words := scan.Words(text) // A line such as ".assert()" shows nothing.
	return len(words) > 1 && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(checkWords, word) })
}
