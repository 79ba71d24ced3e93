package grove

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"
)

// foldAt is the length in bytes past which a line counts as several, so that any line fits any result.
const foldAt = 2000

// LineStarts returns the offset of each line of text from fromLine on, and then the length of text. 0 means the first line.
func LineStarts(text string, fromLine int) ([]int, error) {
	starts := []int{0}
	for at := 0; at < len(text); {
		end := min(at+foldAt, len(text))
		if newline := strings.IndexByte(text[at:end], '\n'); newline >= 0 {
			end = at + newline + 1
		}
		at = end
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		starts = append(starts, at)
	}
	first, last := cmp.Or(fromLine, 1), max(len(starts)-1, 1)
	if first < 1 || first > last {
		return nil, fail(Invalid, "from_line must be 1 to %d, not %d", last, fromLine)
	}
	return starts[first-1:], nil
}

// WorkText is one of a work item's texts.
type WorkText struct {
	ID   int64  `json:"id"`
	Part string `json:"part"`
	Text string `json:"text"`
}

// WorkPart returns a work item's plan, notes or history.
func (s *Store) WorkPart(ctx context.Context, id int64, part string) (WorkText, error) {
	result := WorkText{ID: id, Part: part}
	if err := checkChoice("part", part, []string{"plan", "notes", "history"}); err != nil {
		return result, err
	}
	if part == "history" {
		log, err := s.WorkLog(ctx, id)
		result.Text = log
		return result, err
	}
	item, err := s.Work(ctx, id)
	result.Text = item.Plan
	if part == "notes" {
		result.Text = item.Notes
	}
	return result, err
}
