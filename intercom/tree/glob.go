package tree

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// A glob library can tell whether a path matches a pattern. Claims also need to know whether two
// patterns could match one path, so this file answers both: a path is a pattern without wildcards.

// segment is what stands between two slashes.
type segment struct {
	text string
	// wild means that the text's wildcards are meant as such.
	wild bool
}

// symbol is a character or, if wild, one of *, ? and a class in brackets.
type symbol segment

// appendSegments adds the segments of a glob, if wild, or else of a path.
func appendSegments(segments []segment, path string, wild bool) []segment {
	for text := range strings.SplitSeq(path, "/") {
		if text != "" {
			segments = append(segments, segment{text: text, wild: wild && strings.ContainsAny(text, wildcards)})
		}
	}
	return segments
}

func literalSegments(path string) []segment { return appendSegments(nil, path, false) }

func globSegments(glob string) []segment { return appendSegments(nil, glob, true) }

// anyDepth reports whether the segment stands for any number of segments.
func (s segment) anyDepth() bool { return s.wild && s.text == "**" }

// literalEnds are the texts before the first wildcard and after the last.
func (s segment) literalEnds() (start, end string) {
	if !s.wild {
		return s.text, s.text
	}
	first, last := len(s.text), -1
	for i := range len(s.text) {
		if c := s.text[i]; c == '*' || c == '?' || c == '[' || c == ']' {
			first, last = min(first, i), i
		}
	}
	return s.text[:first], s.text[last+1:]
}

// endsAlike is false if two segments differ before their first wildcard or after their last, so that no name can match both.
func endsAlike(a, b segment) bool {
	startA, endA := a.literalEnds()
	startB, endB := b.literalEnds()
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

func (s segment) symbols() (symbols []symbol) {
	for rest := s.text; rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		next := symbol{text: rest[:size], wild: s.wild && (rest[0] == '*' || rest[0] == '?')}
		if end := strings.IndexByte(rest, ']'); s.wild && rest[0] == '[' && end > 1 {
			next = symbol{text: rest[:end+1], wild: true}
		}
		symbols = append(symbols, next)
		rest = rest[len(next.text):]
	}
	return symbols
}

func globsOverlap(a, b []segment) bool { return overlap(a, b, segment.anyDepth, segmentsOverlap) }

// segmentsOverlap also takes a class as a name, since web frameworks have folders such as [id].
func segmentsOverlap(a, b segment) bool {
	if a.text == b.text {
		return true
	}
	return endsAlike(a, b) && overlap(a.symbols(), b.symbols(), func(s symbol) bool { return s.wild && s.text == "*" }, symbolsOverlap)
}

// symbolsOverlap assumes that any two classes have a character in common.
func symbolsOverlap(a, b symbol) bool {
	if a.wild == b.wild {
		return a.wild || a.text == b.text
	}
	if b.wild {
		a, b = b, a
	}
	matches, _ := path.Match(strings.Replace(a.text, "[!", "[^", 1), b.text) // A malformed class matches nothing.
	return matches
}

// overlap reports whether some sequence matches both a and b. A star matches any run of elements,
// and agree says whether two other elements can match the same one.
func overlap[T any](a, b []T, isStar func(T) bool, agree func(T, T) bool) bool {
	if !slices.ContainsFunc(a, isStar) {
		return matchFixed(b, a, isStar, agree)
	}
	if !slices.ContainsFunc(b, isStar) {
		return matchFixed(a, b, isStar, agree)
	}
	// Each one's stars can take in the other's middle, so only the two ends have to agree.
	for i := 0; !isStar(a[i]) && !isStar(b[i]); i++ {
		if !agree(a[i], b[i]) {
			return false
		}
	}
	for i, j := len(a)-1, len(b)-1; !isStar(a[i]) && !isStar(b[j]); i, j = i-1, j-1 {
		if !agree(a[i], b[j]) {
			return false
		}
	}
	return true
}

// matchFixed is overlap where fixed has no star. After a mismatch, the last star takes one more element.
func matchFixed[T any](pattern, fixed []T, isStar func(T) bool, agree func(T, T) bool) bool {
	p, star, afterStar := 0, -1, 0
	for f := 0; f < len(fixed); {
		switch {
		case p < len(pattern) && isStar(pattern[p]):
			star, afterStar = p, f
			p++
		case p < len(pattern) && agree(pattern[p], fixed[f]):
			p++
			f++
		case star >= 0:
			afterStar++
			p, f = star+1, afterStar
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[p:], func(rest T) bool { return !isStar(rest) })
}

// expandBraces turns a.{c,h} into a.c and a.h. It stops as soon as it has more than limit patterns.
func expandBraces(pattern string, limit int) (expanded []string) {
	start, end := innermostChoice(pattern)
	if start < 0 {
		return []string{pattern}
	}
	for choice := range strings.SplitSeq(pattern[start+1:end], ",") {
		expanded = append(expanded, expandBraces(pattern[:start]+choice+pattern[end+1:], limit)...)
		if len(expanded) > limit {
			break
		}
	}
	return expanded
}

// innermostChoice finds a pair of braces with a comma and no other brace between them, or returns -1.
func innermostChoice(pattern string) (start, end int) {
	start = -1
	for i, r := range pattern {
		switch {
		case r == '{':
			start = i
		case r == '}' && start >= 0 && strings.Contains(pattern[start:i], ","):
			return start, i
		case r == '}':
			start = -1
		}
	}
	return -1, -1
}
