package grove

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// Search makes its own terms and leaves FTS5 the index. FTS5's tokenizers neither split retryBudget nor
// scripts without spaces, and its stemmer also stems prefixes, so that deploy* would miss "deployment".

// span is the place of a word in a text.
type span struct{ start, end int }

// words yields the words of text, and the parts of an identifier each as a word.
// In scripts that are written without spaces, each character is a word.
func words(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		start, last := -1, ' '
		for i, r := range text {
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
			if start >= 0 && (!inWord || startsPart(last, r, text[i:])) {
				if !yield(span{start, i}) {
					return
				}
				start = -1
			}
			if start < 0 && inWord {
				start = i
			}
			last = r
		}
		if start >= 0 {
			yield(span{start, len(text)})
		}
	}
}

// startsPart reports whether r, the first character of rest, starts a new part of an identifier.
func startsPart(last, r rune, rest string) bool {
	if !unicode.IsUpper(r) {
		return isUnspaced(last) || isUnspaced(r)
	}
	// The last capital of HTTPServer starts a part, but that of URLs does not.
	isLower := func(i int) bool { return i < len(rest) && 'a' <= rest[i] && rest[i] <= 'z' }
	return !unicode.IsUpper(last) || isLower(1) && (rest[1] != 's' || isLower(2))
}

func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// fold drops case and accents.
func fold(word string) string {
	if utf8.RuneCountInString(word) == len(word) {
		return strings.ToLower(word)
	}
	return strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
}

// longestWord is the length in bytes past which a word is data, on which the stemmer can take quadratic time.
const longestWord = 40

func stem(folded string) string {
	if len(folded) > longestWord {
		return folded
	}
	env := snowballstem.NewEnv(folded)
	english.Stem(env)
	return env.Current()
}

// terms returns the stems of text in order, and once each the other forms that a query may use:
// words as they were written, for prefixes, and whole identifiers, so that "github" finds GitHub.
func terms(text string) (stems, forms string) {
	var inOrder, others strings.Builder
	known := map[string]string{}
	stemOf := func(word string, isWhole bool) string {
		stemmed, ok := known[word]
		if !ok {
			folded := fold(word)
			stemmed = stem(folded)
			known[word] = stemmed
			if stemmed != folded {
				others.WriteString(folded + " ")
			}
			if isWhole {
				others.WriteString(stemmed + " ")
			}
		}
		return stemmed
	}
	var whole span
	parts := 0
	endWhole := func() {
		if word := text[whole.start:whole.end]; parts > 1 && !strings.ContainsFunc(word, isUnspaced) {
			stemOf(word, true)
		}
	}
	for at := range words(text) {
		if at.start != whole.end {
			endWhole()
			whole.start, parts = at.start, 0
		}
		whole.end = at.end
		parts++
		inOrder.WriteString(stemOf(text[at.start:at.end], false))
		inOrder.WriteByte(' ')
	}
	endWhole()
	return inOrder.String(), others.String()
}

// term is a stem, or the start of a word.
type term struct {
	text   string
	prefix bool
}

// phrase gives terms in FTS5's syntax. They hold no quotes, so no query is a syntax error.
// A prefix cannot be part of a phrase, since the words that it starts are indexed out of order.
func phrase(parts ...term) string {
	var text string
	for _, t := range parts {
		joint, quoted := " + ", `"`+t.text+`"`
		if t.prefix {
			joint, quoted = " AND ", quoted+"*"
		}
		if text != "" {
			text += joint
		}
		text += quoted
	}
	return text
}

// query is what a user typed, as terms.
type query struct {
	all     []string // an expression for each word, all of which a full match has
	terms   []term   // every part of those
	telling []term   // the terms less those that any question has, unless there are no others
}

const stopWords = " a about am an and any are as at be been but by can could did do does for from had has have how i if in into" +
	" is it its me my no not of on or our s should so t than that the their then there these they this to us was we were what when" +
	" where which who why will with would you your "

// FTS5 loads every position of a term each time that a query has it. So a query has each expression once, and
// a word with a part that has been used more often than this is looked for as its parts, in any order.
const mostRepeats = 3

func parseQuery(text string) query {
	var q query
	uses := map[term]int{}
	for field := range strings.FieldsSeq(text) {
		var parts []term
		joined, starred := "", false
		for at := range words(field) {
			if folded := fold(field[at.start:at.end]); folded != "" {
				joined += folded
				starred = strings.Trim(field[at.end:], `"').,?`) == "*"
				parts = append(parts, q.addTerm(folded, starred))
			}
		}
		isRepetitive := false
		for _, part := range parts {
			uses[part]++
			isRepetitive = isRepetitive || uses[part] > mostRepeats
		}
		switch {
		case len(parts) == 1:
			q.all = appendOnce(q.all, phrase(parts...))
		case isRepetitive:
			for _, part := range parts {
				q.all = appendOnce(q.all, phrase(part))
			}
		case len(parts) > 1:
			q.all = appendOnce(q.all, "("+phrase(parts...)+" OR "+phrase(q.addTerm(joined, starred))+")")
		}
	}
	if len(q.telling) == 0 {
		q.telling = q.terms
	}
	return q
}

func (q *query) addTerm(folded string, isPrefix bool) term {
	t := term{folded, isPrefix}
	if !isPrefix {
		t.text = stem(folded)
	}
	q.terms = appendOnce(q.terms, t)
	if isPrefix || !strings.Contains(stopWords, " "+folded+" ") {
		q.telling = appendOnce(q.telling, t)
	}
	return t
}

func appendOnce[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

// hit returns the index of the telling term that word matches, or -1.
func (q query) hit(word string) int {
	folded, stemmed := fold(word), ""
	for i, t := range q.telling {
		if t.prefix && strings.HasPrefix(folded, t.text) {
			return i
		}
		// A stem nearly always keeps the first two letters, which spares most words the stemmer.
		if !t.prefix && strings.HasPrefix(folded, t.text[:min(2, len(t.text))]) {
			if stemmed == "" {
				stemmed = stem(folded)
			}
			if stemmed == t.text {
				return i
			}
		}
	}
	return -1
}
