package evidence

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"agent-intercom/internal/atomicfile"
)

// The files use gob, since JSON cannot hold every file name. Gob builds each value in memory, so
// whatever grows with the project goes row by row.

func (w *work) changeSets() []*changeSet {
	return []*changeSet{&w.byWorker, &w.byVerify, &w.byJob, &w.inCopy, &w.applied}
}

// version is that of the records which this program writes.
const version = 2

func (w *work) save() error {
	if w.members != nil {
		return w.saveMembers()
	}
	return encode(filepath.Join(w.dir, "state"), atomicfile.Options{}, func(out *gob.Encoder) error {
		err := errors.Join(out.Encode(&w.state), encodeRows(out, w.last))
		for _, l := range w.changeSets() {
			err = errors.Join(err, encodeRows(out, *l))
		}
		err = errors.Join(err, encodeRows(out, w.repositories))
		for _, dir := range sortedKeys(w.repositories) {
			err = errors.Join(err, w.repositories[dir].State.objectFiles.encode(out))
		}
		return err
	})
}

// load reads a task: only its state, or its snapshot and change sets too.
func load(dir string, whole bool) (*work, error) {
	w := newWork(dir)
	err := decode(filepath.Join(dir, "state"), func(in *gob.Decoder) error {
		if err := in.Decode(&w.state); err != nil || !whole || w.Version > version {
			return err
		}
		return w.decodeFiles(in)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrUnknown
	case err != nil:
		return nil, fmt.Errorf("the record in %s is damaged, so delete that folder: %w", dir, err)
	case w.Version > version:
		return nil, fmt.Errorf("the record in %s was written by a newer version: use that one", dir)
	}
	return w, nil
}

func (w *work) decodeFiles(in *gob.Decoder) (err error) {
	if w.last, err = decodeRows[entry](in); err != nil {
		return err
	}
	for _, changes := range w.changeSets() {
		if *changes, err = decodeRows[delta](in); err != nil {
			return err
		}
	}
	repositories, err := decodeRows[*repository](in)
	if w.Version == 0 && errors.Is(err, io.EOF) {
		w.upgradeFirstVersion()
		return nil
	} else if err != nil {
		return err
	}
	for _, dir := range sortedKeys(repositories) {
		r := repositories[dir]
		if r.State.objectFiles, err = decodeObjectList(in); err != nil {
			return err
		}
		if r.Changes.Refs == nil { // Gob leaves out an empty map.
			r.Changes.Refs = map[string]refDelta{}
		}
		if r.Changes.Files == nil {
			r.Changes.Files = changeSet{}
		}
		w.repositories[dir] = r
	}
	return nil
}

// upgradeFirstVersion fills in what a record of the first release lacks. In place of inCopy it held
// only the work that had not been applied.
func (w *work) upgradeFirstVersion() {
	if !w.isolated() {
		return
	}
	w.Copy.Base, w.FirstHead = cmp.Or(w.FirstHead, w.Tips["HEAD"]), ""
	if len(w.applied) == 0 {
		return
	}
	given := snapshot{}
	for name := range w.applied {
		given[name] = w.last[name]
		if d, pending := w.inCopy[name]; pending {
			given[name] = d.Before
		}
		if d, changed := w.byJob[name]; changed {
			w.inCopy.set(name, delta{Before: d.Before, After: w.last[name]})
		}
	}
	w.Copy.Delivered[""] = &delivery{Files: given}
}

func (o objects) cacheFile() string { return filepath.Join(o.dir, "cache") }

func (o objects) saveCache(s snapshot) error {
	return encode(o.cacheFile(), atomicfile.Options{NoSync: true}, func(out *gob.Encoder) error { return encodeRows(out, s) })
}

// cache is empty if it is missing or damaged, which only costs time.
func (o objects) cache() (s snapshot) {
	_ = decode(o.cacheFile(), func(in *gob.Decoder) (err error) {
		s, err = decodeRows[entry](in)
		return err
	})
	return s
}

func saveHistoryCache(file string, s repositoryState) error {
	return encode(file, atomicfile.Options{NoSync: true}, func(out *gob.Encoder) error {
		return errors.Join(out.Encode(&s), s.objectFiles.encode(out))
	})
}

// loadHistoryCache is empty if the file is missing or damaged, which only costs time.
func loadHistoryCache(file string) (s repositoryState) {
	err := decode(file, func(in *gob.Decoder) (err error) {
		if err := in.Decode(&s); err != nil {
			return err
		}
		s.objectFiles, err = decodeObjectList(in)
		return err
	})
	if err != nil {
		return repositoryState{}
	}
	return s
}

func (l objectList) encode(out *gob.Encoder) (err error) {
	for _, folder := range objectFolders {
		err = errors.Join(err, encodeRows(out, l[folder]))
	}
	return err
}

func decodeObjectList(in *gob.Decoder) (list objectList, err error) {
	list = objectList{}
	for _, folder := range objectFolders {
		if list[folder], err = decodeRows[entry](in); err != nil {
			return nil, err
		}
	}
	return list, nil
}

type row[V any] struct {
	Name  string
	Value V
}

func encodeRows[V any](out *gob.Encoder, rows map[string]V) error {
	err := out.Encode(len(rows))
	var r row[V] // One row serves for all, which spares an allocation for each.
	for name, value := range rows {
		if err != nil {
			break
		}
		r.Name, r.Value = name, value
		err = out.Encode(&r)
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

func encode(file string, options atomicfile.Options, write func(*gob.Encoder) error) error {
	return atomicfile.Fill(file, options, func(out io.Writer) error { return write(gob.NewEncoder(out)) })
}

func decode(file string, read func(*gob.Decoder) error) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return read(gob.NewDecoder(bufio.NewReaderSize(f, 64<<10)))
}

// glob matches below dir, whose own name may hold any character.
func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}
