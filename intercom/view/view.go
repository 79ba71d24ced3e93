// Package view is the intercom's results as JSON. The MCP tools return them, and the shell prints them.
// A function that takes a limit keeps its result's JSON within that many bytes.
package view

import (
	"unicode/utf8"

	"agent-intercom/internal/excerpt"
)

// Page gathers mail while it fits, for a result that cannot first load everything and then call excerpt.Fit.
// Its first item is cut to size if need be, so that paging always moves on.
type Page[T any] struct {
	Items []T
	room  int
}

// pageMargin is room for the counts, cursor and note beside a page.
const pageMargin = 600

// NewPage returns a page for a result of at most limit bytes.
func NewPage[T any](limit int) *Page[T] { return &Page[T]{Items: []T{}, room: limit - pageMargin} }

// Add takes build(textLimit), or else says that the page is full.
func (p *Page[T]) Add(textLimit int, build func(textLimit int) T) bool {
	item := build(textLimit)
	size := excerpt.Size(item)
	if size > p.room && len(p.Items) > 0 {
		return false
	}
	if size > p.room {
		item = excerpt.Fit(p.room, textLimit, build)
		size = excerpt.Size(item)
	}
	p.Items = append(p.Items, item)
	p.room -= size + len(",")
	return true
}

// fitList returns build of as many items from offset on as fit, but at least one. next is the offset of the rest, or zero.
func fitList[Item, Result any](limit int, all []Item, offset int, build func(items []Item, next int) Result) Result {
	const smallestItem = 3
	start := min(max(offset, 0), len(all))
	rest := all[start:]
	return excerpt.Fit(limit, min(len(rest), limit/smallestItem), func(n int) Result {
		n = max(n, 1)
		if n >= len(rest) {
			return build(rest, 0)
		}
		return build(rest[:n], start+n)
	})
}

// cut returns at most limit bytes of text, and where the rest starts if there is any.
func cut(text string, limit int) (start string, next *int) {
	if len(text) <= limit {
		return text, nil
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit], &limit
}

// each maps a list to one that is never null in JSON.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
