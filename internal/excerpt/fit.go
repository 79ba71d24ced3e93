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
