package evidence

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agent-intercom/internal/atomicfile"
)

// patchedFile is one file's part of a diff on disk.
type patchedFile struct {
	Change
	Start, End int64
}

// pair is a file before and after, under its old and its new name.
type pair struct {
	delta
	oldName, name string
	omitted       Omission
}

// patchStyle says who a diff is for.
type patchStyle int

const (
	forReading  patchStyle = iota // Binary and large files appear by name and size.
	forApplying                   // Git apply can make every file from it, secrets aside.
)

func (w *work) patchFile() string {
	if w.members != nil {
		return filepath.Join(w.dir, "chain-diff")
	}
	return filepath.Join(w.dir, "diff")
}

// WritePatch writes the worker's changes byte for byte, as a patch for git apply. It returns the
// files that it had to leave out, since they are secret or were not saved.
func (t *Task) WritePatch(ctx context.Context, out io.Writer) (leftOut []string, err error) {
	// A slow reader must not keep the task locked.
	file, err := os.CreateTemp(t.dir, "patch")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	err = t.do(ctx, func(w *work) error {
		buffer := bufio.NewWriter(file)
		files, err := w.writePatch(ctx, buffer, w.byWorker, forApplying)
		for _, file := range files {
			if file.Omitted != "" {
				leftOut = append(leftOut, file.Path)
			}
		}
		return errors.Join(err, buffer.Flush())
	})
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(out, io.NewSectionReader(file, 0, math.MaxInt64))
	return leftOut, err
}

// render brings the diff on disk up to date with the worker's changes.
func (w *work) render(ctx context.Context) error {
	if w.Rendered {
		return nil
	}
	w.Rendered, w.dirty = true, true
	return atomicfile.Fill(w.patchFile(), atomicfile.Options{}, func(out io.Writer) (err error) {
		w.Patch, err = w.writePatch(ctx, out, w.byWorker, forReading)
		return err
	})
}

// writePatch writes the changes in git's unified format. Git sees the files under numbers, so no
// name, attribute or secret can bear on its output; the headers are ours.
func (w *work) writePatch(ctx context.Context, out io.Writer, changes changeSet, style patchStyle) ([]patchedFile, error) {
	pairs, err := w.store.findRenames(ctx, w.pairs(changes.withoutIgnored(), style))
	if err != nil || len(pairs) == 0 {
		return nil, err
	}
	trees, err := w.store.trees(ctx, pairs, func(pair) bool { return true })
	if err != nil {
		return nil, err
	}
	args := []string{"diff-tree", "--patch", "--no-renames"}
	if style == forApplying {
		args = append(args, "--binary", "--full-index")
	}
	diff, err := w.store.Start(ctx, append(args, trees...)...)
	if err != nil {
		return nil, err
	}
	counted := &countingWriter{to: out}
	files := make([]patchedFile, len(pairs))
	for i, p := range pairs {
		file := patchedFile{Change: p.change(), Start: counted.n}
		if style == forApplying && p.omitted != "" {
			files[i] = file
			continue
		}
		p.writeHeader(counted)
		if next, _ := diff.Out.Peek(len("diff --git a/" + number(i))); string(next) == "diff --git a/"+number(i) {
			p.copyHunks(counted, diff.Out, &file.Change)
		}
		switch file.Omitted {
		case "":
		case Secret:
			fmt.Fprintln(counted, "Contents not shown: secret file")
		default:
			fmt.Fprintf(counted, "Contents not shown: %s file, %d -> %d bytes\n", file.Omitted, file.OldSize, file.Size)
		}
		file.End = counted.n
		files[i] = file
	}
	return files, errors.Join(diff.Wait(), counted.err)
}

func (w *work) pairs(changes changeSet, style patchStyle) []pair {
	var pairs []pair
	for _, name := range changes.files() {
		p := pair{delta: changes[name], oldName: name, name: name}
		for _, e := range []*entry{&p.Before, &p.After} {
			switch {
			case !e.isFile():
				*e = entry{}
			case w.Secret.covers(name) || w.SecretBlobs[e.Blob]:
				p.omitted = Secret
			case e.Size > maxDiffSize && (style == forReading || !e.saved()):
				p.omitted = cmp.Or(p.omitted, Large)
			case !e.saved():
				p.omitted = cmp.Or(p.omitted, Unreadable)
			}
		}
		// To git, a file that becomes a symlink is deleted and then added.
		if style == forApplying && p.Before.exists() && p.After.exists() && p.Before.Mode.Type() != p.After.Mode.Type() {
			deleted := p
			deleted.After, p.Before = entry{}, entry{}
			pairs = append(pairs, deleted)
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// number names the i-th file in a tree, such that git keeps the order.
func number(i int) string { return fmt.Sprintf("%09d", i) }

// trees stores the old and the new contents of the chosen pairs as two flat trees.
func (o objects) trees(ctx context.Context, pairs []pair, chosen func(pair) bool) ([]string, error) {
	var sides [2]strings.Builder
	for i, p := range pairs {
		for side, e := range [...]entry{p.Before, p.After} {
			if e.exists() && p.omitted == "" && chosen(p) {
				fmt.Fprintf(&sides[side], "100644 blob %s\t%s\n", e.Blob, number(i))
			}
		}
	}
	out, err := o.Feed(ctx, sides[0].String()+"\n"+sides[1].String()+"\n", "mktree", "--batch")
	return strings.Fields(out), err
}

// findRenames joins each deleted file with the added one that is most like it.
func (o objects) findRenames(ctx context.Context, pairs []pair) ([]pair, error) {
	added := func(p pair) bool { return !p.Before.exists() && p.After.Size > 0 }
	deleted := func(p pair) bool { return !p.After.exists() && p.Before.Size > 0 }
	if !slices.ContainsFunc(pairs, added) || !slices.ContainsFunc(pairs, deleted) {
		return pairs, nil
	}
	trees, err := o.trees(ctx, pairs, func(p pair) bool { return added(p) || deleted(p) })
	if err != nil {
		return nil, err
	}
	err = o.Each(ctx, '\n', func(line string) {
		fields := strings.Fields(line) // score, old, new
		from, _ := strconv.Atoi(fields[1])
		to, _ := strconv.Atoi(fields[2])
		if pairs[from].Before.Mode.Type() != pairs[to].After.Mode.Type() {
			return
		}
		pairs[to].oldName, pairs[to].Before = pairs[from].name, pairs[from].Before
		pairs[from] = pair{}
	}, append([]string{"diff-tree", "--find-renames", "--diff-filter=R", "--name-status"}, trees...)...)
	return slices.DeleteFunc(pairs, func(p pair) bool { return p.name == "" }), err
}

func (p pair) change() Change {
	c := Change{Path: display(p.name), Status: Modified, Omitted: p.omitted, Mixed: p.Mixed}
	switch {
	case p.oldName != p.name:
		c.Status, c.OldPath = Renamed, display(p.oldName)
	case !p.Before.exists():
		c.Status = Added
	case !p.After.exists():
		c.Status = Deleted
	}
	if p.omitted != Secret {
		c.OldSize, c.Size = p.Before.Size, p.After.Size
	}
	return c
}

func (p pair) writeHeader(out io.Writer) {
	fmt.Fprintf(out, "diff --git %s %s\n", quote("a/"+p.oldName), quote("b/"+p.name))
	switch {
	case !p.Before.exists():
		fmt.Fprintf(out, "new file mode %o\n", gitMode(p.After))
	case !p.After.exists():
		fmt.Fprintf(out, "deleted file mode %o\n", gitMode(p.Before))
	case p.Before.Mode != p.After.Mode:
		fmt.Fprintf(out, "old mode %o\nnew mode %o\n", gitMode(p.Before), gitMode(p.After))
	}
	if p.oldName != p.name {
		fmt.Fprintf(out, "rename from %s\nrename to %s\n", quote(p.oldName), quote(p.name))
	}
}

func gitMode(e entry) uint32 {
	if e.Mode == os.ModeSymlink {
		return 0o120000
	}
	return 0o100000 | uint32(e.Mode.Perm())
}

// copyHunks passes on the hunks of the file that git's output is at, and counts their lines.
func (p pair) copyHunks(out io.Writer, diff *bufio.Reader, c *Change) {
	_, _ = diff.ReadSlice('\n')
	var index string // the line with both ids, which only a binary patch needs
	for inHunks, isBinary := false, false; ; {
		if next, err := diff.Peek(len("diff ")); string(next) == "diff " || err != nil && len(next) == 0 {
			return
		}
		line, err := diff.ReadSlice('\n')
		switch {
		case isBinary:
		case !inHunks && bytes.HasPrefix(line, []byte("GIT binary patch")):
			isBinary = true
			fmt.Fprintln(out, index)
		case !inHunks && bytes.HasPrefix(line, []byte("@@")):
			inHunks = true
			fmt.Fprintf(out, "--- %s\n+++ %s\n", label("a/"+p.oldName, p.Before), label("b/"+p.name, p.After))
		case !inHunks:
			if bytes.HasPrefix(line, []byte("index ")) {
				index = "index " + strings.Fields(string(line))[1]
			}
			if bytes.HasPrefix(line, []byte("Binary")) {
				c.Omitted = Binary
			}
			continue
		case line[0] == '+':
			c.Added++
		case line[0] == '-':
			c.Deleted++
		}
		_, _ = out.Write(line)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = diff.ReadSlice('\n')
			_, _ = out.Write(line)
		}
	}
}

func label(name string, e entry) string {
	if !e.exists() {
		return "/dev/null"
	}
	return quote(name)
}

// countingWriter counts bytes, and keeps the first error.
type countingWriter struct {
	to  io.Writer
	n   int64
	err error
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.n, c.err = c.n+int64(n), cmp.Or(c.err, err)
	return n, err
}
