package grove

import (
	"math/bits"
	"strings"
)

// snippetOf scans a body into its snippet, so that a page never holds more than one body.
type snippetOf struct {
	query query
	into  *string
}

func (s snippetOf) Scan(source any) error {
	body, _ := source.(string)
	*s.into = s.query.snippet(body)
	return nil
}

const (
	snippetWords = 24
	snippetLead  = 4 // words before the first hit
	snippetBytes = 600
)

// marked is a word, and a bit for the term that it matches, if any.
type marked struct {
	span
	term uint64
}

// mark adds the word at to those before it. If an identifier matches only as a whole, its parts become one word.
func (q query) mark(before []marked, body string, at span) []marked {
	const mostParts = 4
	for from := len(before); ; from-- {
		if hit := q.hit(body[at.start:at.end]); hit >= 0 {
			return append(before[:from], marked{at, 1 << (hit % 64)})
		}
		if from == 0 || before[from-1].end != at.start || before[from-1].term != 0 || len(before)-from == mostParts {
			if from < len(before) {
				at.start = before[len(before)-1].end
			}
			return append(before, marked{span: at})
		}
		at.start = before[from-1].start
	}
}

// bestStretch returns the words of body, as far as it had to read, and where the first stretch with the most terms starts.
func (q query) bestStretch(body string) (all []marked, first int) {
	most := 0
	for at := range words(body) {
		all = q.mark(all, body, at)
		if last := len(all) - 1; all[last].term != 0 {
			seen, from := uint64(0), last
			for i := last; i >= max(0, len(all)-snippetWords+snippetLead); i-- {
				if all[i].term&^seen != 0 {
					seen, from = seen|all[i].term, i
				}
			}
			if count := bits.OnesCount64(seen); count > most {
				first, most = max(0, from-snippetLead), count
			}
		}
		if most == len(q.telling) && len(all) > first+snippetWords {
			break
		}
	}
	return all, first
}

func (q query) snippet(body string) string {
	all, first := q.bestStretch(body)
	var text strings.Builder
	at, end := 0, len(body)
	if first > 0 {
		text.WriteString("…")
		at = all[first].start
	}
	all = all[first:]
	if len(all) > snippetWords {
		all = all[:snippetWords]
		end = all[snippetWords-1].end
	}
	for _, w := range all {
		if w.term != 0 {
			text.WriteString(body[at:w.start] + "[" + body[w.start:w.end] + "]")
			at = w.end
		}
	}
	text.WriteString(body[at:end])
	if end < len(body) {
		text.WriteString("…")
	}
	return Clip(strings.Join(strings.Fields(text.String()), " "), snippetBytes)
}

// Clip cuts text to about limit bytes, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
