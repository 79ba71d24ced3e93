package scan

import (
	"bytes"
	"slices"
	"strings"
)

const (
	maxLine      = 200 // characters kept of a line of source, a name or a trail of suites
	maxLookahead = 256 // tokens searched for the end of a signature, which keeps parsing linear
	maxTestDepth = 8   // tests nested deeper keep no words, for the same reason
)

// source is a file of code being parsed. Each language walks the tokens once and reports what it finds here.
type source struct {
	lexer
	lines    lineCounter
	words    *wordSet
	items    []Item
	scopes   []scope
	testFile bool
	outside  [][]byte // the code before and between the tests found so far
	testsEnd int      // the offset at which the last of those tests ends
}

// scope is a definition, test or suite whose body is being read.
type scope struct {
	kind, name string
	end        int  // the token after it
	testOnly   bool // what it defines only serves tests
}

func (r *reader) readCode(file *File, text []byte) {
	s := &r.code
	*s = source{
		lexer: s.lexer, lines: lineCounter{text: text}, words: &r.words, items: s.items[:0], scopes: s.scopes[:0],
		testFile: file.Role == RoleTest, outside: s.outside[:0],
	}
	s.lex(file, text)
	switch file.Language {
	case golang:
		s.parseGo()
	case python:
		s.parsePython()
	case rust:
		s.parseRust()
	default:
		s.parseScript()
	}
	if len(s.items) > 0 {
		file.Items = slices.Clone(s.items)
	}
	for _, code := range append(s.outside, text[s.testsEnd:]) {
		r.words.split(code, s.testFile)
	}
	file.Words = r.words.take()
}

// enclosing returns the innermost scope around token i. Calls must come in the order of the tokens.
func (s *source) enclosing(i int) scope {
	for len(s.scopes) > 0 {
		if last := s.scopes[len(s.scopes)-1]; i < last.end {
			return last
		}
		s.scopes = s.scopes[:len(s.scopes)-1]
	}
	return scope{testOnly: s.testFile}
}

// enter opens a scope from token i to end.
func (s *source) enter(kind, name string, i, end int) {
	testOnly := s.enclosing(i).testOnly || kind == KindTest
	s.scopes = append(s.scopes, scope{kind, name, end, testOnly})
}

// define records the definition that token name names and that stops before token end.
// It returns nil for a helper of tests, which is not recorded.
func (s *source) define(kind string, name, end int) *Item {
	if s.enclosing(name).testOnly {
		s.enter(kind, s.title(name), name, end)
		return nil
	}
	item := s.record(kind, name, end)
	s.words.add(s.text(name))
	item.Words = s.words.take()
	return item
}

// test records the test that token name names, and the words of the tokens from start to before end.
func (s *source) test(name, start, end int) {
	item := s.record(KindTest, name, end)
	if item.Level >= maxTestDepth {
		return
	}
	end = min(end, len(s.tokens))
	from, to := int(s.tokens[start].start), int(s.tokens[end-1].end)
	body := s.src[from:to]
	if from >= s.testsEnd {
		s.outside = append(s.outside, s.src[s.testsEnd:from])
		s.testsEnd = to
	}
	s.words.split(body, true)
	item.Words = s.words.take()
	item.Start, item.End = s.lines.at(from), s.lines.at(to)
	if !s.hasEmptyBody(name, end) {
		item.Digest = Digest(body)
	}
}

func (s *source) record(kind string, name, end int) *Item {
	parent, start := s.enclosing(name).name, int(s.tokens[name].start)
	item := Item{Kind: kind, Name: s.title(name), Line: s.lines.at(start), Source: s.lineAround(start), Parent: parent, Level: len(s.scopes)}
	s.enter(kind, item.Name, name, end)
	s.items = append(s.items, item)
	return &s.items[len(s.items)-1]
}

// title returns a name, or what a string says.
func (s *source) title(i int) string {
	text := s.text(i)
	if s.kind(i) != tokenString || len(text) < 2 {
		return clip(string(text), maxLine)
	}
	quote := string(text[:1])
	return clip(strings.ReplaceAll(plain(text[1:len(text)-1]), `\`+quote, quote), maxLine)
}

// lineAround returns the line that holds offset. It searches only nearby, because a minified file is one long line.
func (s *source) lineAround(offset int) string {
	from := max(0, offset-maxLine/2)
	from += bytes.LastIndexByte(s.src[from:offset], '\n') + 1
	line, _, _ := bytes.Cut(s.src[from:min(len(s.src), from+2*maxLine)], []byte("\n"))
	return clip(string(bytes.TrimSpace(line)), maxLine)
}

// skipAngles returns the token after the type parameters at i, or i if there are none.
func (s *source) skipAngles(i int) int {
	if s.kind(i) != '<' {
		return i
	}
	for at, depth, steps := i, 0, 0; steps < maxLookahead; at, steps = s.skip(at), steps+1 {
		switch s.kind(at) {
		case '<':
			depth++
		case '>':
			depth--
			if depth == 0 {
				return at + 1
			}
		case ';', ')', ']', '}', tokenEnd:
			return i
		}
	}
	return i
}
