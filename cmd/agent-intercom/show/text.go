// Package show lays peers and mail out for a person. All that others wrote goes through Text or Line.
package show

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

// Gist is Text run together on one line.
func Gist(text string) string { return strings.Join(strings.Fields(Text(text)), " ") }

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

// Indent sets every line in, so that no text can pose as a heading.
func Indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ") + "\n"
}

// Count is a number and a noun with a regular plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
