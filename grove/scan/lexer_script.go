package scan

// maxNesting bounds the recursion into templates and JSX. Anything deeper is lexed as plain code.
const maxNesting = 200

// scriptSpecial lexes what only TypeScript and JavaScript have.
func (l *lexer) scriptSpecial(c byte, start int) int {
	kind, end := c, start+1
	switch {
	case c == '#':
		kind, end = tokenName, l.nameEnd(end)
	case c == '`' && l.nesting < maxNesting:
		return l.template(start)
	case c == '/' && start >= l.noRegexp && l.expectsValue():
		kind, end = l.regexp(start)
	case c == '<' && l.jsx && l.nesting < maxNesting && l.opensElement(start) && l.expectsValue():
		end = l.element(start)
		l.emit(tokenLiteral, end-1, end)
		return end
	}
	l.emit(kind, start, end)
	return end
}

// expectsValue tells a regular expression from a division, and JSX from a comparison.
func (l *lexer) expectsValue() bool {
	last := len(l.tokens) - 1
	switch kind := l.kind(last); kind {
	case tokenName:
		return l.kind(last-1) != '.' && l.isAny(last, "return typeof case default in of else do void throw yield await")
	case ')':
		return l.isAny(int(l.tokens[last].partner)-1, "if while for")
	case '}':
		return l.newLine
	case '+', '-':
		return l.kind(last-1) != kind
	case '!': // TypeScript's x! follows its value directly
		before := l.peek(int(l.tokens[last].start) - 1)
		return l.is(last-1, "return") || !isNameByte(before) && before != ')' && before != ']'
	case tokenString, tokenLiteral, ']', '<':
		return false
	}
	return true
}

func (l *lexer) regexp(start int) (kind byte, end int) {
	inClass := false
	for end = start + 1; end < len(l.src) && l.src[end] != '\n'; end++ {
		switch l.src[end] {
		case '\\':
			end++
		case '[', ']':
			inClass = l.src[end] == '['
		case '/':
			if !inClass {
				return tokenLiteral, l.nameEnd(end + 1)
			}
		}
	}
	l.noRegexp = end
	return '/', start + 1
}

// embed lexes the code in the braces at start.
func (l *lexer) embed(start int) int {
	l.nesting++
	end := l.run(start, true)
	l.nesting--
	return end
}

// template makes one string of a template and the code in it.
func (l *lexer) template(start int) int {
	count, open, braces, newLine := len(l.tokens), len(l.open), l.braces, l.newLine
	i := start + 1
	for i < len(l.src) && l.src[i] != '`' {
		switch {
		case l.src[i] == '\\':
			i += 2
		case l.src[i] == '$' && l.peek(i+1) == '{':
			i = l.embed(i + 1)
		default:
			i++
		}
	}
	l.tokens, l.open, l.braces, l.newLine = l.tokens[:count], l.open[:open], braces, newLine
	end := min(i+1, len(l.src))
	l.emit(tokenString, start, end)
	return end
}

// opensElement tells a tag from the type parameters in <T,>(…), <T extends U>(…) and <T>(…).
func (l *lexer) opensElement(start int) bool {
	end := l.nameEnd(start + 1)
	if end == start+1 {
		return l.peek(end) == '>'
	}
	if l.peek(end) == '>' {
		return l.peek(end+1) != '(' || !isUpper(l.src[start+1])
	}
	next := end
	for l.peek(next) == ' ' {
		next++
	}
	return l.peek(next) != ',' && l.peek(next) != '=' && string(l.src[next:l.nameEnd(next)]) != "extends" && string(l.src[start+1:end]) != "const"
}

// element skips the tags and text of a JSX element, and lexes the code in its braces.
func (l *lexer) element(start int) int {
	depth, inTag := 0, 0 // inTag goes above 1 in a tag's type arguments
	for i := start; i < len(l.src); {
		c, next := l.src[i], l.peek(i+1)
		switch {
		case c == '{':
			brace := len(l.tokens)
			i = l.embed(i)
			l.tokens[brace].kind = '(' // it holds a value, not a block
		case inTag == 0 && c == '<' && next == '/', inTag == 1 && c == '/' && next == '>':
			i, inTag = l.after(i, ">"), 0
			depth--
			if depth <= 0 {
				return i
			}
		case c == '<':
			if inTag == 0 {
				depth++
			}
			i, inTag = i+1, inTag+1
		case inTag == 0:
			i++
		case c == '>':
			i, inTag = i+1, inTag-1
		case c == '"' || c == '\'':
			i = l.after(i+1, string(c))
		case c == '/' && (next == '/' || next == '*'):
			i = l.special(c, i)
		default:
			i++
		}
	}
	return len(l.src)
}
