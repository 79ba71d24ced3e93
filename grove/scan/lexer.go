package scan

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token's kind is one of these, or else its own punctuation character.
const (
	tokenEnd     = 0 // before the first token and after the last
	tokenName    = 'a'
	tokenString  = '"'
	tokenLiteral = '0' // a number, character, lifetime, regular expression or the end of a JSX element
	tokenArrow   = 'A' // => or ->
	tokenCompare = 'C' // == and the like
)

type token struct {
	start, end int32
	partner    int32 // of a bracket: the other one, or the end of the tokens if it is never closed
	kind       byte
	first      bool // on its line
}

// lexer splits source into tokens and pairs their brackets. It drops comments, accepts any input and takes linear time.
type lexer struct {
	language string
	script   bool // TypeScript or JavaScript
	jsx      bool
	outline  bool // leave out what stands in braces, which is most of a Go file
	src      []byte
	tokens   []token
	open     []int32 // brackets not yet closed
	braces   int     // how many of those are braces
	nesting  int     // of templates and JSX elements
	newLine  bool    // the next token is the first on its line
	noRegexp int     // the offset before which a search for the end of a regular expression has already failed
}

func (l *lexer) lex(file *File, src []byte) {
	*l = lexer{
		language: file.Language,
		script:   file.Language == typescript || file.Language == javascript,
		jsx:      file.Language == javascript || strings.HasSuffix(strings.ToLower(file.Path), ".tsx"), // in a .ts file, <T>x is a cast
		outline:  file.Language == golang && (file.Role != RoleTest || !bytes.Contains(src, []byte(".Run("))),
		src:      src, tokens: l.tokens[:0], open: l.open[:0], newLine: true,
	}
	start := 0
	if bytes.HasPrefix(src, []byte("#!/")) {
		start = l.before(0, "\n")
	}
	l.run(start, false)
	for _, i := range l.open {
		l.tokens[i].partner = int32(len(l.tokens))
	}
}

func (l *lexer) emit(kind byte, start, end int) {
	l.tokens = append(l.tokens, token{start: int32(start), end: int32(end), kind: kind, first: l.newLine})
	l.newLine = false
}

func (l *lexer) peek(at int) byte {
	if uint(at) < uint(len(l.src)) {
		return l.src[at]
	}
	return 0
}

// run lexes from i to the end, or if embedded, until the brace at i is closed. It returns where it stopped.
func (l *lexer) run(i int, embedded bool) int {
	src, outer := l.src, l.braces
	for i < len(src) {
		c, start := src[i], i
		i++
		switch c {
		case ' ', '\t', '\f', '\v':
		case '\n':
			l.newLine = true
		case '(', '[', '{':
			l.opening(c, start)
			if c == '{' && l.outline {
				i = l.blockEnd(i)
			}
		case ')', ']', '}':
			l.closing(c, start)
			if embedded && l.braces <= outer {
				return i
			}
		case ',', '.', ':', ';', '*', '&':
			l.emit(c, start, i)
		case '"', '\'', '`', '/', '#', '\\', '<', '=', '-', '!':
			i = l.special(c, start)
		default:
			i = l.word(start)
		}
	}
	return len(src)
}

// blockEnd returns the offset of the brace that closes the Go block in which i stands.
func (l *lexer) blockEnd(i int) int {
	for src, depth := l.src, 1; i < len(src); i++ {
		if goBlockMarks[src[i]] == 0 {
			continue
		}
		switch src[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i
			}
		case '"', '\'':
			i = l.stringEnd(i) - 1
		case '`':
			i = l.after(i+1, "`") - 1
		case '/':
			if next := l.peek(i + 1); next == '/' || next == '*' {
				i = l.special('/', i) - 1
			}
		}
	}
	return len(l.src)
}

var goBlockMarks = [256]byte{'{': 1, '}': 1, '"': 1, '\'': 1, '`': 1, '/': 1}

func (l *lexer) opening(kind byte, at int) {
	if kind == '{' {
		l.braces++
	}
	l.open = append(l.open, int32(len(l.tokens)))
	l.emit(kind, at, at+1)
}

// closing pairs a closing bracket with the last open one. A brace also closes every bracket that was left open inside it,
// so a syntax error spoils only its own block.
func (l *lexer) closing(kind byte, at int) {
	here := int32(len(l.tokens))
	for len(l.open) > 0 {
		top := l.open[len(l.open)-1]
		isBrace := l.tokens[top].kind == '{'
		if kind == '}' && l.braces == 0 || kind != '}' && isBrace {
			return
		}
		l.open = l.open[:len(l.open)-1]
		l.tokens[top].partner = here
		if isBrace {
			l.braces--
		}
		if isBrace || kind != '}' {
			l.emit(kind, at, at+1)
			l.tokens[here].partner = top
			return
		}
	}
}

func isNameByte(c byte) bool { return isLower(c|0x20) || isDigit(c) || c == '_' || c == '$' }

func (l *lexer) nameEnd(i int) int {
	for src := l.src; i < len(src); {
		if isNameByte(src[i]) {
			i++
			continue
		}
		if src[i] < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRune(src[i:])
		if unicode.IsSpace(r) {
			break
		}
		i += size
	}
	return i
}

// word lexes a name, a number or a mark that has no rule of its own.
func (l *lexer) word(start int) int {
	c, end := l.src[start], l.nameEnd(start)
	switch {
	case end == start && c >= utf8.RuneSelf:
		_, size := utf8.DecodeRune(l.src[start:])
		return start + size
	case end == start:
		if c > ' ' {
			l.emit(c, start, start+1)
		}
		return start + 1
	case isDigit(c):
		l.emit(tokenLiteral, start, end)
	case (l.peek(end) == '"' || l.peek(end) == '#') && l.language == rust && among(string(l.src[start:end]), "r br cr"):
		return l.rustRaw(start, end)
	default:
		l.emit(tokenName, start, end)
	}
	return end
}

// special lexes what starts with a character whose meaning depends on the language or on the next one.
func (l *lexer) special(c byte, start int) int {
	next, kind, end := l.peek(start+1), c, start+1
	switch {
	case c == '/' && next == '/' && l.language != python, c == '#' && l.language == python:
		return l.before(start, "\n")
	case c == '/' && next == '*' && l.language != python:
		return l.blockComment(start)
	case c == '\\' && next == '\n':
		return start + 2
	case c == '\'' && l.language == rust:
		kind, end = tokenLiteral, l.rustQuoteEnd(start)
	case c == '"' || c == '\'':
		kind, end = tokenString, l.stringEnd(start)
	case c == '`' && l.language == golang:
		kind, end = tokenString, l.after(start+1, "`")
	case c == '=' && next == '>', c == '-' && next == '>' && !l.script:
		kind, end = tokenArrow, start+2
	case next == '=' && (c == '=' || c == '!' || c == '<'):
		kind, end = tokenCompare, start+2
		if l.peek(end) == '=' {
			end++
		}
	case l.script:
		return l.scriptSpecial(c, start)
	}
	l.emit(kind, start, end)
	return end
}

// before returns the offset of the next mark, or the end of the source.
func (l *lexer) before(from int, mark string) int {
	if at := bytes.Index(l.src[from:], []byte(mark)); at >= 0 {
		return from + at
	}
	return len(l.src)
}

func (l *lexer) after(from int, mark string) int {
	return min(l.before(from, mark)+len(mark), len(l.src))
}

func (l *lexer) blockComment(start int) int {
	end := start + 2
	if l.language != rust {
		end = l.after(end, "*/")
	} else {
		for depth := 1; depth > 0 && end < len(l.src); end++ {
			switch {
			case l.src[end] == '/' && l.peek(end+1) == '*':
				depth, end = depth+1, end+1
			case l.src[end] == '*' && l.peek(end+1) == '/':
				depth, end = depth-1, end+1
			}
		}
	}
	l.newLine = l.newLine || bytes.IndexByte(l.src[start:end], '\n') >= 0
	return end
}

// stringEnd ends an unfinished string with its line, where the language lets it go no further.
func (l *lexer) stringEnd(start int) int {
	src, quote, width := l.src, l.src[start], 1
	tripled := func(at int) bool { return l.peek(at+1) == quote && l.peek(at+2) == quote }
	if l.language == python && tripled(start) {
		width = 3
	}
	multiLine := width == 3 || l.language == rust
	for i := start + width; i < len(src); i++ {
		switch c := src[i]; {
		case c == '\\':
			i++
		case c == quote && (width == 1 || tripled(i)):
			return i + width
		case c == '\n' && !multiLine:
			return i
		}
	}
	return len(src)
}

// rustQuoteEnd ends a character, or else a lifetime.
func (l *lexer) rustQuoteEnd(start int) int {
	if l.peek(start+1) == '\\' {
		return l.after(min(start+3, len(l.src)), "'")
	}
	if _, size := utf8.DecodeRune(l.src[start+1:]); l.peek(start+1+size) == '\'' {
		return start + size + 2
	}
	return l.nameEnd(start + 1)
}

// rustRaw lexes r#"a raw string"# or r#name, whose prefix ends at hashes.
func (l *lexer) rustRaw(start, hashes int) int {
	quote := hashes
	for l.peek(quote) == '#' {
		quote++
	}
	kind, end := byte(tokenName), l.nameEnd(quote)
	if l.peek(quote) == '"' {
		kind, end = tokenString, l.after(quote+1, `"`+string(l.src[hashes:quote]))
	}
	l.emit(kind, start, end)
	return end
}

func (l *lexer) kind(i int) byte {
	if uint(i) < uint(len(l.tokens)) {
		return l.tokens[i].kind
	}
	return tokenEnd
}

func (l *lexer) text(i int) []byte {
	if uint(i) < uint(len(l.tokens)) {
		return l.src[l.tokens[i].start:l.tokens[i].end]
	}
	return nil
}

func (l *lexer) is(i int, word string) bool { return string(l.text(i)) == word }

// isAny reports whether token i is a name in a list that is separated by spaces.
func (l *lexer) isAny(i int, words string) bool {
	return l.kind(i) == tokenName && among(string(l.text(i)), words)
}

func (l *lexer) startsLine(i int) bool { return i >= len(l.tokens) || l.tokens[i].first }

// skip returns the token after i, or after all that the bracket at i encloses.
func (l *lexer) skip(i int) int {
	if kind := l.kind(i); kind == '(' || kind == '[' || kind == '{' {
		i = int(l.tokens[i].partner)
	}
	return i + 1
}
