package scan

// rustMarks is what the attributes before an item say.
type rustMarks struct {
	test     bool // #[test], #[tokio::test] and the like
	testOnly bool // #[cfg(test)]
}

func (s *source) parseRust() {
	var marks rustMarks
	for i := 0; i < len(s.tokens); i++ {
		switch s.kind(i) {
		case '#':
			if s.kind(i+1) == '[' {
				s.rustAttribute(i+1, &marks)
				i = s.skip(i+1) - 1
			}
		case ';', '{', '}', ',':
			marks = rustMarks{}
		case tokenName:
			if s.kind(i+1) == '!' {
				i = s.rustMacro(i)
			} else {
				s.rustItem(i, marks)
			}
		}
	}
}

func (s *source) rustAttribute(open int, marks *rustMarks) {
	last := open + 1
	for s.kind(last+1) == ':' && s.kind(last+2) == ':' {
		last += 3
	}
	marks.test = marks.test || s.isAny(last, "test rstest test_case quickcheck wasm_bindgen_test")
	if s.is(last, "cfg") && (s.is(last+2, "test") || s.is(last+2, "all") && s.is(last+4, "test")) {
		marks.testOnly = true
	}
}

// rustMacro returns the last token to pass over. What a macro is given need not be code, so it is read only where
// items are likely: in braces outside any function, as with cfg_if! and proptest!.
func (s *source) rustMacro(name int) int {
	if s.is(name, "macro_rules") && s.kind(name+2) == tokenName {
		s.define("macro", name+2, name+3)
		return s.skip(name+3) - 1
	}
	outer := s.enclosing(name).kind
	if s.isAny(name, "if while match return in") || s.kind(name+2) == '{' && outer != "function" && outer != KindTest {
		return name
	}
	return s.skip(name+2) - 1
}

func (s *source) rustItem(keyword int, marks rustMarks) {
	name, kind := keyword+1, ""
	switch string(s.text(keyword)) {
	case "fn":
		kind = "function"
	case "struct", "enum", "trait", "mod", "type":
		kind = string(s.text(keyword))
	case "union":
		if s.kind(s.skipAngles(name+1)) == '{' && !s.is(name, "in") || s.is(s.skipAngles(name+1), "where") {
			kind = "union"
		}
	case "impl":
		s.rustImpl(keyword, marks)
	}
	if kind == "" || s.kind(name) != tokenName || s.text(name)[0] == '$' {
		return
	}
	end, title := s.rustItemEnd(name), s.title(name)
	// A helper such as test_config() -> Config, or a real function such as test_bit, is no test.
	namedAsTest := s.enclosing(name).testOnly && hasAnyPrefix(title, "test_") && s.kind(name+2) == ')' && s.kind(name+3) == '{'
	switch {
	case kind == "function" && (marks.test || namedAsTest):
		s.test(name, name, end)
	case marks.testOnly:
		s.scopes = append(s.scopes, scope{kind, title, end, true})
	default:
		s.define(kind, name, end)
	}
}

// rustImpl opens a scope named after the type, unless this impl is itself part of a type.
func (s *source) rustImpl(keyword int, marks rustMarks) {
	switch s.kind(keyword - 1) {
	case tokenEnd, ';', '{', '}', ']':
	default:
		if !s.is(keyword-1, "unsafe") {
			return
		}
	}
	end, name := s.rustItemEnd(keyword), -1
	for i := s.skipAngles(keyword + 1); i < end && s.kind(i) != '{' && !s.is(i, "where"); i = s.skipAngles(s.skip(i)) {
		if s.kind(i) == tokenName {
			name = i
		}
	}
	testOnly := s.enclosing(keyword).testOnly || marks.testOnly
	s.scopes = append(s.scopes, scope{"impl", s.title(name), end, testOnly})
}

func (s *source) rustItemEnd(i int) int {
	for range maxLookahead {
		switch s.kind(i) {
		case '{', ';':
			return s.skip(i)
		case '}', tokenEnd:
			return i
		}
		i = s.skip(i)
	}
	return i
}
