package excerpt

import (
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

// Size is the length of a value's JSON, as a tool's result is written.
func Size(value any) int {
	var size byteCount
	encoder := json.NewEncoder(&size)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Results hold only what JSON can.
	return int(size) - len("\n")
}

type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
