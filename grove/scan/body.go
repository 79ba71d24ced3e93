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
		for s.is(last, "pass") || s.kind(last) == '.' || s.kind(last) == tokenString {
			last--
		}
		return s.kind(last) == ':' && last == s.skip(name+1) || s.kind(last-2) == tokenArrow && s.kind(last) == ':'
	}
	if s.kind(last) == ')' {
		last--
	}
	opensFunction := s.kind(last-2) == ')' || s.kind(last-2) == tokenArrow
	if s.kind(last) != '}' || s.kind(last-1) != '{' || !opensFunction {
		return false
	}
	// The lexer may have skipped the inside of a Go function, so the text has to be looked at.
	for line := range bytes.Lines(s.src[s.tokens[last-1].end:s.tokens[last].start]) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '/' {
			return false
		}
	}
	return true
}
