package jsonlist

import (
	"strings"

	"github.com/tailscale/hujson"
)

// The library's own Patch is not used, because it deletes the comments beside an entry, and puts a new entry on its neighbour's line.

// gaps are the spaces and comments around one entry of a list or an object. The entry's comma follows the gap after it.
// The last entry has a comma only if that gap is not nil.
type gaps struct{ before, after *hujson.Extra }

func elementGaps(array *hujson.Array) (entries []gaps) {
	for i := range array.Elements {
		entries = append(entries, gaps{&array.Elements[i].BeforeExtra, &array.Elements[i].AfterExtra})
	}
	return entries
}

func memberGaps(object *hujson.Object) (entries []gaps) {
	for i := range object.Members {
		entries = append(entries, gaps{&object.Members[i].Name.BeforeExtra, &object.Members[i].Value.AfterExtra})
	}
	return entries
}

// makeRoom returns the gaps of a new last entry, laid out like the one before it.
// The comments in end, the gap before the closing bracket, move ahead of the new entry.
func makeRoom(entries []gaps, end *hujson.Extra) (before, after hujson.Extra) {
	space := lineStart(*end)
	if space != "" {
		space += "  "
	}
	if len(entries) > 0 {
		last := entries[len(entries)-1]
		if sibling := lineStart(*last.before); sibling != "" {
			space = sibling
		} else if space == "" {
			space = " "
		}
		if *last.after != nil {
			after = hujson.Extra{}
		}
	}
	moved := comments(*end)
	*end = (*end)[len(moved):]
	return hujson.Extra(moved + space), after
}

// closeUp prepares for the removal of an entry, by moving its comments into the next gap. It undoes makeRoom.
func closeUp(entries []gaps, index int, end *hujson.Extra) {
	entry, next := entries[index], end
	if index+1 < len(entries) {
		next = entries[index+1].before
	}
	if index > 0 && next == end { // The entry before it becomes the last, and keeps its comma only if this one had one.
		previous := entries[index-1].after
		if *entry.after == nil {
			*entry.before = hujson.Extra(string(*previous) + string(*entry.before))
			*previous = nil
		} else {
			*previous = append(hujson.Extra{}, *previous...)
		}
	}
	gap := hujson.Extra(string(*entry.before) + string(*entry.after))
	kept := comments(gap)
	if kept != "" && !strings.HasPrefix(strings.TrimLeft(string(*next), " \t\r"), "\n") {
		kept += lineStart(gap) // A line comment must not swallow what follows.
	}
	*next = hujson.Extra(kept + string(*next))
}

// comments is a gap without the space at its end.
func comments(gap hujson.Extra) string { return strings.TrimRight(string(gap), " \t\r\n") }

// lineStart is the line break and the indentation with which a gap ends, or "" if it does not end so.
func lineStart(gap hujson.Extra) string {
	space := string(gap[len(comments(gap)):])
	start := strings.LastIndexByte(space, '\n')
	switch {
	case start < 0:
		return ""
	case strings.HasSuffix(space[:start], "\r"):
		start--
	}
	return space[start:]
}
