package scan

import "bytes"

func (s *source) parsePython() {
	decorators := -1 // where those of the next definition start
	for i := range s.tokens {
		if !s.startsLine(i) {
			continue
		}
		if s.kind(i) == '@' && decorators < 0 {
			decorators = i
		}
		name := i + 1
		if s.is(i, "async") {
			name++
		}
		if s.kind(name) != tokenName {
			continue
		}
		switch string(s.text(name - 1)) {
		case "def":
			start, outer := i, s.enclosing(i).kind
			if decorators >= 0 {
				start = decorators
			}
			if s.testFile && bytes.HasPrefix(s.text(name), []byte("test")) && (outer == "" || outer == "class") {
				s.test(name, start, s.pythonBlockEnd(i))
			} else {
				s.define("function", name, s.pythonBlockEnd(i))
			}
			decorators = -1
		case "class":
			s.define("class", name, s.pythonBlockEnd(i))
			decorators = -1
		case "type":
			if s.kind(name+1) == '=' || s.kind(name+1) == '[' && s.kind(s.skip(name+1)) == '=' {
				s.define("type", name, name+1)
			}
		}
	}
}

// pythonBlockEnd returns the first token of the next line that is indented no deeper than token first.
func (s *source) pythonBlockEnd(first int) int {
	indent := func(i int) int {
		start := int(s.tokens[i].start)
		return start - bytes.LastIndexByte(s.src[:start], '\n')
	}
	end, depth := first+1, indent(first)
	for end < len(s.tokens) && (!s.startsLine(end) || indent(end) > depth) {
		end = s.skip(end)
	}
	return end
}
