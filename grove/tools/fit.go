package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"

	"agent-intercom/grove"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/excerpt"
)

func encode(data any) json.RawMessage { return excerpt.JSON(grove.Wrap(data, nil)) }

// shrink leaves result at the largest size from least to most at which it fits in its envelope, or else at least.
// resize must make result no longer for a smaller size.
func shrink(limit int, result any, least, most int, resize func(size int)) {
	excerpt.Fit(limit, most-least, func(extra int) grove.Envelope {
		resize(least + extra)
		return grove.Wrap(result, nil)
	})
}

// fitPage drops items from the end of page, which is part of result.
func fitPage[T any](limit int, result any, page *grove.Page[T]) {
	whole := *page
	if len(whole.Items) < 2 || len(encode(result)) <= limit {
		return
	}
	// Items that are too many by themselves need not be encoded again and again.
	most := 1
	for size := len(excerpt.JSON(whole.Items[0])); size < limit && most < len(whole.Items)-1; most++ {
		size += len(excerpt.JSON(whole.Items[most]))
	}
	shrink(limit, result, 1, most, func(size int) {
		*page = whole
		page.Shorten(size)
	})
}

// fitScan lists the skips that a user would not expect, and as many others as are worth their tokens.
func fitScan(limit int, result *grove.ScanResult) {
	const listed = 30
	skipped, more := result.Skipped, result.More
	slices.SortStableFunc(skipped, func(a, b scan.Skip) int { return result.SkippedCounts[a.Reason] - result.SkippedCounts[b.Reason] })
	shrink(limit, result, 0, min(len(skipped), listed), func(size int) {
		result.Skipped, result.More = skipped[:size], more
		if size < len(skipped) {
			result.More += fmt.Sprintf("; skipped lists %d of %d paths, and the shell command `grove scan %s` lists all", size, len(skipped), result.Project)
		}
	})
}

// fitWork cuts long texts, and then old history. Each cut says how to get the rest.
func fitWork(limit int, item *grove.WorkItem) {
	if item == nil || len(encode(item)) <= limit {
		return
	}
	cut := func(part, text string, size int) string {
		if len(text) <= size {
			return text
		}
		return fmt.Sprintf("%s [cut: grove_work_get id=%d part=%s has it all]", grove.Clip(text, size), item.ID, part)
	}
	whole := *item
	const bytesPerEvent = 200
	shrink(limit, item, bytesPerEvent, limit, func(size int) {
		item.Plan, item.Notes = cut("plan", whole.Plan, size), cut("notes", whole.Notes, size)
		dropped := max(0, len(whole.History)-size/bytesPerEvent)
		item.History = slices.Clone(whole.History[dropped:])
		for i := range item.History {
			item.History[i].Note = cut("history", item.History[i].Note, size)
		}
		item.More = ""
		if dropped > 0 {
			item.More = fmt.Sprintf("%d earlier events are left out; grove_work_get part=history has them all", dropped)
		}
	})
}

// cursor says where a text that was cut goes on.
type cursor struct {
	NextLine int    `json:"next_line,omitempty"`
	More     string `json:"more,omitempty"`
}

// fitLines cuts text, which is part of result, to the lines that fit from fromLine on. call fetches the rest.
func fitLines(limit int, result any, text *string, next *cursor, fromLine int, call string) error {
	whole := *text
	starts, err := grove.LineStarts(whole, fromLine)
	if err != nil {
		return err
	}
	lines := len(starts) - 1
	most := min(lines, sort.SearchInts(starts, starts[0]+limit))
	shrink(limit, result, min(1, lines), most, func(count int) {
		*text, *next = whole[starts[0]:starts[count]], cursor{}
		if count < lines {
			line := max(fromLine, 1) + count
			*next = cursor{line, fmt.Sprintf("the text is cut; go on with %s from_line=%d", call, line)}
		}
	})
	return nil
}

// cutToFit makes any result fit, by cutting its longest strings and lists. It is for what the limits
// on input let through and no one should meet, such as a project with a hundred long exclude patterns.
func cutToFit(limit int, data any) json.RawMessage {
	text := encode(data)
	if len(text) <= limit {
		return text
	}
	var tree map[string]any                       // The type of data varies.
	_ = json.Unmarshal(excerpt.JSON(data), &tree) // It has just been encoded.
	for size := 1024; len(text) > limit && size > 0; size /= 2 {
		prune(tree, size)
		tree["cut"] = "long texts and lists are cut to fit; the grove shell command prints them whole"
		text = encode(tree)
	}
	return text
}

func prune(tree any, size int) any {
	switch node := tree.(type) {
	case string:
		return grove.Clip(node, size)
	case []any:
		node = node[:min(len(node), max(1, size/8))]
		for i := range node {
			node[i] = prune(node[i], size)
		}
		return node
	case map[string]any:
		for key := range node {
			node[key] = prune(node[key], size)
		}
	}
	return tree
}
