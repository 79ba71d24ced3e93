package excerpt

import (
	"bytes"
	"encoding/json"
	"sort"
)

// Fit returns build(n) for the largest n up to most at which its JSON has no more than limit bytes.
func Fit[T any](limit, most int, build func(n int) T) T {
	if whole := build(most); Size(whole) <= limit {
		return whole
	}
	return build(max(0, sort.Search(most, func(n int) bool { return Size(build(n)) > limit })-1))
}

// Size is the length of a value's JSON.
func Size(value any) int { return len(JSON(value)) }

// JSON is a value as a result is written: on one line, and without escapes for HTML.
func JSON(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Results hold only what JSON can.
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// CountValues counts the members of the arrays and objects in a JSON text, and one for each that is empty.
// It is much cheaper than decoding, and so can bound the memory that decoding would take.
func CountValues(text []byte) (count int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		case ',', '[', '{':
			if !quoted {
				count++
			}
		}
	}
	return count
}
