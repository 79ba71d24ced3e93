package evidence

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// The files use gob, since JSON cannot hold every file name. Gob builds each value in memory, so
// whatever grows with the project goes row by row.

func (w *work) ledgers() []*ledger {
	return []*ledger{&w.byWorker, &w.byVerify, &w.byJob, &w.unapplied, &w.applied}
}

func (w *work) save() error {
	return encode(filepath.Join(w.dir, "state"), func(out *gob.Encoder) error {
		err := errors.Join(out.Encode(&w.state), encodeRows(out, w.last))
		for _, l := range w.ledgers() {
			err = errors.Join(err, encodeRows(out, *l))
		}
		return err
	})
}

// load reads a task: only its state, or its snapshot and ledgers too.
func load(dir string, whole bool) (*work, error) {
	w := newWork(dir)
	err := decode(filepath.Join(dir, "state"), func(in *gob.Decoder) (err error) {
		if err = in.Decode(&w.state); err != nil || !whole {
			return err
		}
		w.last, err = decodeRows[entry](in)
		for _, l := range w.ledgers() {
			if err == nil {
				*l, err = decodeRows[span](in)
			}
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrUnknown
	} else if err != nil {
		return nil, fmt.Errorf("the record in %s is damaged, so delete that folder: %w", dir, err)
	}
	return w, nil
}

func (o objects) cacheFile() string { return filepath.Join(o.dir, "cache") }

func (o objects) saveCache(s snapshot) error {
	return encode(o.cacheFile(), func(out *gob.Encoder) error { return encodeRows(out, s) })
}

// cache is empty if it is missing or damaged, which only costs time.
func (o objects) cache() (s snapshot) {
	_ = decode(o.cacheFile(), func(in *gob.Decoder) (err error) {
		s, err = decodeRows[entry](in)
		return err
	})
	return s
}

type row[V any] struct {
	Name  string
	Value V
}

func encodeRows[V any](out *gob.Encoder, rows map[string]V) error {
	err := out.Encode(len(rows))
	var r row[V]
	for r.Name, r.Value = range rows {
		if err == nil {
			err = out.Encode(&r)
		}
	}
	return err
}

func decodeRows[V any](in *gob.Decoder) (map[string]V, error) {
	var count int
	if err := in.Decode(&count); err != nil {
		return nil, err
	}
	rows := make(map[string]V, min(count, maxFiles))
	var r row[V]
	for range count {
		r = row[V]{} // gob leaves out zero fields
		if err := in.Decode(&r); err != nil {
			return nil, err
		}
		rows[r.Name] = r.Value
	}
	return rows, nil
}

func encode(file string, write func(*gob.Encoder) error) error {
	return replaceFile(file, func(out io.Writer) error { return write(gob.NewEncoder(out)) })
}

func decode(file string, read func(*gob.Decoder) error) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return read(gob.NewDecoder(bufio.NewReaderSize(f, 64<<10)))
}

// replaceFile writes a private file whole or not at all.
func replaceFile(name string, fill func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(name), "new")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	buffer := bufio.NewWriterSize(f, 64<<10)
	if err := errors.Join(fill(buffer), buffer.Flush(), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}

// glob matches below dir, whose own name may hold any character.
func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}
