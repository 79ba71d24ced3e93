package evidence

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// Cursor is a place in a task's diff. The zero value is its start.
type Cursor struct {
	// File is an index into [Report.Changes].
	File int `json:"file"`
	// Offset counts bytes into that file's diff.
	Offset int64 `json:"offset,omitempty"`
}

// Page is a part of a diff, as valid UTF-8.
type Page struct {
	Text string
	// Next is the first place that Text leaves out, or nil if there is none.
	Next *Cursor
}

// Diff gives up to maxBytes of the worker's diff, from a cursor on. A page ends with a whole file
// where one fits, and else with a whole line. Successive pages add up to the whole diff.
func (t *Task) Diff(ctx context.Context, from Cursor, maxBytes int) (Page, error) {
	return t.readPatch(ctx, func(p patch) (Page, error) { return p.page(from, int64(maxBytes)) })
}

// Overview gives the worker's diff in at most maxBytes. If that is too few, the files share them,
// so that a huge change cannot crowd out a small one, and each cut is marked.
func (t *Task) Overview(ctx context.Context, maxBytes int) (Page, error) {
	return t.readPatch(ctx, func(p patch) (Page, error) { return p.overview(int64(maxBytes)) })
}

func (t *Task) readPatch(ctx context.Context, read func(patch) (Page, error)) (page Page, err error) {
	err = t.do(ctx, func(w *work) error {
		if err := w.render(ctx); err != nil {
			return err
		}
		file, err := os.Open(w.patchFile())
		if err != nil {
			return err
		}
		defer file.Close()
		page, err = read(patch{file, w.Patch})
		return err
	})
	return page, err
}

// patch is a diff on disk, with its index.
type patch struct {
	text  io.ReaderAt
	files []patchedFile
}

func (f patchedFile) length() int64 { return f.End - f.Start }

func (p patch) page(from Cursor, budget int64) (Page, error) {
	if len(p.files) == 0 && from == (Cursor{}) {
		return Page{}, nil
	}
	if from.File < 0 || from.File >= len(p.files) || from.Offset < 0 || from.Offset >= p.files[from.File].length() {
		return Page{}, fmt.Errorf("the diff has no byte %d in file %d: it has %d files, counted from 0", from.Offset, from.File, len(p.files))
	}
	budget = max(budget, utf8.UTFMax) // every page makes progress
	start := p.files[from.File].Start + from.Offset
	next := from.File
	for next < len(p.files) && p.files[next].End-start <= budget {
		next++
	}
	text, n, err := p.read(start, p.files[max(from.File, next-1)].End, budget)
	switch next {
	case len(p.files):
		return Page{Text: text}, err
	case from.File:
		return Page{Text: text, Next: &Cursor{File: next, Offset: from.Offset + n}}, err
	}
	return Page{Text: text, Next: &Cursor{File: next}}, err
}

// read gives the text from start to end, or as many whole lines or characters of it as fit.
func (p patch) read(start, end, budget int64) (text string, n int64, err error) {
	data := make([]byte, min(end-start-1, budget)+1)
	if _, err := p.text.ReadAt(data, start); err != nil {
		return "", 0, err
	}
	if cut := int(budget); len(data) > cut {
		if line := bytes.LastIndexByte(data[:cut], '\n'); line >= cut/2 {
			cut = line + 1
		}
		for least := max(1, cut-utf8.UTFMax+1); cut > least && !utf8.RuneStart(data[cut]); {
			cut--
		}
		data = data[:cut]
	}
	return strings.ToValidUTF8(string(data), "?"), int64(len(data)), nil
}

func (p patch) overview(budget int64) (Page, error) {
	const (
		markRoom   = 48  // for the note on a cut
		leastShare = 320 // below this, a file would show little but its header
	)
	if len(p.files) == 0 || p.files[len(p.files)-1].End <= budget {
		return p.page(Cursor{}, budget)
	}
	budget -= markRoom
	if budget < 0 {
		return Page{Next: &Cursor{}}, nil
	}
	var lengths []int64
	for left := budget; len(lengths) < len(p.files); {
		length := p.files[len(lengths)].length()
		left -= min(length, leastShare)
		if left < 0 {
			break
		}
		lengths = append(lengths, length)
	}
	share := fairShare(lengths, budget)
	var page Page
	var all strings.Builder
	for i, file := range p.files[:len(lengths)] {
		room := share
		if file.length() > share {
			room -= markRoom
		}
		text, n, err := p.read(file.Start, file.End, room)
		if err != nil {
			return Page{}, err
		}
		all.WriteString(strings.TrimSuffix(text, "\n") + "\n")
		if n < file.length() {
			fmt.Fprintf(&all, "[%d more bytes in file %d]\n", file.length()-n, i)
			if page.Next == nil {
				page.Next = &Cursor{File: i, Offset: n}
			}
		}
	}
	if rest := len(p.files) - len(lengths); rest > 0 {
		fmt.Fprintf(&all, "[%d more files, from file %d]\n", rest, len(lengths))
		if page.Next == nil {
			page.Next = &Cursor{File: len(lengths)}
		}
	}
	page.Text = all.String()
	return page, nil
}

// fairShare is the largest cap on each length under which they add up to no more than budget.
func fairShare(lengths []int64, budget int64) int64 {
	left := budget
	for i, length := range slices.Sorted(slices.Values(lengths)) {
		if share := left / int64(len(lengths)-i); length > share {
			return share
		}
		left -= length
	}
	return budget
}
