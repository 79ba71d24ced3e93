package scan

import (
	"bytes"
	"slices"
)

func (s *source) parseGo() {
	for i := 0; i < len(s.tokens); {
		switch {
		case s.is(i, "func") && s.goStartsStatement(i):
			s.goFunction(i)
		case s.is(i, "type") && s.kind(i+1) == '(':
			for at, end := i+2, s.skip(i+1)-1; at < end; at = s.skip(at) {
				if at == i+2 || s.goStartsStatement(at) {
					s.goType(at)
				}
			}
		case s.is(i, "type"):
			s.goType(i + 1)
		}
		i = s.skip(i)
	}
}

// goStartsStatement follows Go's rule for inserting semicolons.
func (s *source) goStartsStatement(i int) bool {
	switch s.kind(i - 1) {
	case ';', tokenEnd:
		return true
	case tokenName, tokenString, tokenLiteral, ')', ']', '}':
		return s.startsLine(i)
	}
	return false
}

func (s *source) goType(name int) {
	if s.kind(name) != tokenName {
		return
	}
	kind, at := "type", name+1
	if s.kind(at) == '[' && s.skip(at) > at+3 && s.kind(at+2) != '.' { // type parameters, not an array's length
		at = s.skip(at)
	}
	if s.is(at, "struct") {
		kind = "struct"
	} else if s.is(at, "interface") {
		kind = "interface"
	}
	s.define(kind, name, name+1)
}

func (s *source) goFunction(keyword int) {
	name, receiver := keyword+1, -1
	if s.kind(name) == '(' {
		name = s.skip(name)
		for at := keyword + 2; at < name-1; at = s.skip(at) {
			if s.kind(at) == tokenName {
				receiver = at
			}
		}
	}
	if s.kind(name) != tokenName {
		return
	}
	end := name + 1
	for end < len(s.tokens) && !s.goStartsStatement(end) {
		end = s.skip(end)
	}
	if s.testFile && isGoTest(s.text(name)) {
		s.test(name, name, end)
		s.goSubtests(name, min(end, len(s.tokens)))
	} else if item := s.define("function", name, end); item != nil {
		item.Parent = s.title(receiver)
	}
}

func isGoTest(name []byte) bool {
	for _, prefix := range [...]string{"Test", "Fuzz", "Example"} {
		if rest, ok := bytes.CutPrefix(name, []byte(prefix)); ok {
			return string(name) != "TestMain" && (len(rest) == 0 || !isLower(rest[0]))
		}
	}
	return false
}

// goSubtests records t.Run("title", …), and for t.Run(row.field, …) each row of a table that has field: "title".
func (s *source) goSubtests(start, end int) {
	isRun := func(i int) bool { return s.kind(i) == '(' && s.kind(i-2) == '.' && s.is(i-1, "Run") }
	var fields []string
	for i := start; i < end && len(fields) < 8; i++ {
		if isRun(i) && s.kind(i+2) == '.' && s.kind(i+4) == ',' {
			fields = append(fields, string(s.text(i+3)))
		}
	}
	var rows []int // the open braces
	for i := start; i < end; i++ {
		switch s.kind(i) {
		case '{':
			rows = append(rows, i)
		case '}':
			rows = rows[:max(0, len(rows)-1)]
		case tokenString:
			switch {
			case isRun(i-1) && s.kind(i+1) == ',' && (s.is(i+2, "func") || s.is(i-4, "t")):
				s.test(i, i, s.skip(i-1))
			case s.kind(i-1) == ':' && len(rows) > 1 && len(s.text(i)) > 2 && slices.Contains(fields, string(s.text(i-2))):
				if row := rows[len(rows)-1]; s.enclosing(i).end != s.skip(row) {
					s.test(i, row, s.skip(row))
				}
			}
		}
	}
}
