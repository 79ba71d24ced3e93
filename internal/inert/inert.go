// Package inert makes what others wrote safe to send to a terminal.
package inert

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// acts reports whether a terminal would act on a character, or reorder a line for it.
func acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Text escapes control characters as Go would. Line ends and tabs stay.
func Text(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// Line is Text with line ends and tabs escaped too.
func Line(text string) string { return escape(text, "") }

func escape(text, kept string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text { // A byte that is no character becomes U+FFFD.
		if acts(r) && !strings.ContainsRune(kept, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// JSON escapes the control characters that encoding/json leaves raw. The value is the same.
func JSON(compact []byte) []byte {
	safe := make([]byte, 0, len(compact)+1)
	for {
		at := bytes.IndexFunc(compact, acts)
		if at < 0 {
			return append(safe, compact...)
		}
		r, size := utf8.DecodeRune(compact[at:])
		safe, compact = fmt.Appendf(append(safe, compact[:at]...), `\u%04x`, r), compact[at+size:]
	}
}
