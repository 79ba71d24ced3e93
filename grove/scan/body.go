package scan

import (
	"bytes"
	"hash/crc32"
)

// Digest is a checksum by which a later scan tells that a text has changed. It is never 0.
func Digest(text []byte) int { return int(crc32.ChecksumIEEE(text)>>1) | 1 }

// hasEmptyBody reports whether the test that stops before token end has a name and no statement.
func (s *source) hasEmptyBody(name, end int) bool {
	last := end - 1
	if s.language == python {
		// Step back over pass, ... and docstrings. The body is empty if that leads to the colon of the signature.
		for s.is(last, "pass") || s.kind(last) == '.' || s.kind(last) == tokenString {
			last--
		}
		followsParameters, followsResultType := last == s.skip(name+1), s.kind(last-2) == tokenArrow
		return s.kind(last) == ':' && (followsParameters || followsResultType)
	}
	if s.kind(last) == ')' { // It ends a call such as it("title", () => {}).
		last--
	}
	opensFunction := s.kind(last-2) == ')' || s.kind(last-2) == tokenArrow
	if s.kind(last) != '}' || s.kind(last-1) != '{' || !opensFunction {
		return false
	}
	if !s.outline {
		return true
	}
	// The lexer has skipped the inside of this Go function, so the text has to be looked at.
	for line := range bytes.Lines(s.src[s.tokens[last-1].end:s.tokens[last].start]) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '/' {
			return false
		}
	}
	return true
}
