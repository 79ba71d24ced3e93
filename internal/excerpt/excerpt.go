// Package excerpt shortens program output to its start, its error lines, a test runner's totals and its end.
package excerpt

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Gap stands where text was left out.
const Gap = "\n[…]\n"

const (
	maxLine      = 400
	linesOfCause = 2 // A test runner names the failure first, and explains it below.
)

var errorMarks = []string{
	"error:", "error[", "error TS", "Error", "ERROR", "FAIL", "failed", "panic", "fatal", "Exception", "Traceback", "not ok", "✗", "✕", "✖",
}

// Buffer takes any amount of output, in memory that depends only on its limit.
type Buffer struct {
	limit      int
	size       int
	head, tail []byte
	line       []byte
	lineStart  int
	errors     []line
	errorBytes int
	following  int
	totals     []line // the last few
}

type line struct {
	start, end int
	text       string
}

// New returns a Buffer whose text has at most limit bytes.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

// Of is the excerpt of text that fits limit bytes.
func Of(text string, limit int) string {
	if len(text) <= limit {
		return Clean(text)
	}
	buffer := New(limit)
	_, _ = buffer.Write([]byte(text))
	return buffer.String()
}

// Size counts the bytes that were written.
func (b *Buffer) Size() int { return b.size }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.head = append(b.head, p[:min(len(p), b.limit-len(b.head))]...)
	b.tail = append(b.tail, last(p, b.limit)...)
	if len(b.tail) > 2*b.limit {
		b.tail = append(b.tail[:0], last(b.tail, b.limit)...)
	}
	mayErr := b.errorBytes < b.limit && hasAny(p, errorMarks) // One search of the whole is much quicker than one for each line.
	mayTotal := hasAny(p, totalsMarks)
	for piece := range bytes.Lines(p) {
		begunEarlier := len(b.line) > 0
		b.size += len(piece)
		b.line = append(b.line, piece[:min(len(piece), maxLine-len(b.line))]...)
		if piece[len(piece)-1] == '\n' {
			if mayTotal || begunEarlier {
				b.noteTotals()
			}
			b.endLine(mayErr || begunEarlier)
		}
	}
	return len(p), nil
}

func (b *Buffer) endLine(mayErr bool) {
	// Lines that the start of the excerpt shows anyway must not use up the room.
	if b.errorBytes < b.limit && b.size > b.limit/4 {
		if mayErr && hasAny(b.line, errorMarks) {
			b.following = 1 + linesOfCause
		}
		if b.following > 0 {
			b.following--
			b.errors = append(b.errors, line{b.lineStart, b.size, strings.TrimSuffix(string(b.line), "\n")})
			b.errorBytes += len(b.line)
		}
	}
	b.line, b.lineStart = b.line[:0], b.size
}

func hasAny(text []byte, marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(text, []byte(mark)) })
}

// String is the excerpt, as Clean text.
func (b *Buffer) String() string {
	if b.size <= b.limit {
		return Clean(string(b.head))
	}
	var text strings.Builder
	shown := b.limit / 4
	text.Write(b.head[:shown])
	for _, l := range b.middle() {
		if l.start == shown {
			text.WriteByte('\n')
		} else {
			text.WriteString(Gap)
		}
		text.WriteString(l.text)
		shown = l.end
	}
	if room := b.limit - text.Len() - len(Gap); room >= 0 {
		text.WriteString(Gap)
		text.Write(last(b.tail, min(room, b.size-shown)))
	}
	return Clean(text.String())
}

// middle chooses the lines to show between the start and the end: the totals, and as many error lines as fit.
func (b *Buffer) middle() []line {
	var chosen []line
	room := b.limit*5/8 - b.limit/4
	lastFirst := slices.Clone(b.totals)
	slices.Reverse(lastFirst)
	for _, candidates := range [][]line{lastFirst, b.errors} {
		for _, l := range candidates {
			if l.end <= b.limit/4 || l.start >= b.size-b.limit/4 || slices.Contains(chosen, l) {
				continue
			}
			if len(Gap)+len(l.text) > room {
				break
			}
			chosen, room = append(chosen, l), room-len(Gap)-len(l.text)
		}
	}
	slices.SortFunc(chosen, func(a, b line) int { return a.start - b.start })
	return chosen
}

// Clean removes what a terminal would act on or reorder a line for, and bytes that are not text. Lines and tabs stay.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\u2028' || r == '\u2029' {
			return '\n'
		}
		if unicode.IsControl(r) && r != '\n' && r != '\t' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "")))
}

// Line is the start of text on one line, in at most limit bytes.
func Line(text string, limit int) string {
	const more = "…"
	line := strings.Join(strings.Fields(Clean(text[:min(len(text), 8*limit)])), " ")
	if len(line) > limit {
		return strings.ToValidUTF8(line[:max(0, limit-len(more))], "") + more
	}
	return line
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

// List names the first few items, and counts the rest.
func List(items []string) string {
	const few = 10
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
	}
	return strings.Join(items, ", ")
}
