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

func load(dir string) (w *work, err error) {
	w = newWork(dir)
	if w.last, err = decode(filepath.Join(dir, "state"), &w.state); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrUnknown
	} else if err != nil {
		return nil, fmt.Errorf("the record in %s is damaged, so delete that folder: %w", dir, err)
	}
	return w, nil
}

func (w *work) save() error { return encode(filepath.Join(w.dir, "state"), &w.state, w.last) }

// row is an entry on disk.
type row struct {
	Name  string
	Entry entry
}

// encode uses gob, since JSON cannot hold every file name. Gob builds each value in memory, so
// the snapshot goes row by row.
func encode(file string, s *state, files snapshot) error {
	return replaceFile(file, func(out io.Writer) error {
		encoder := gob.NewEncoder(out)
		err := errors.Join(encoder.Encode(s), encoder.Encode(len(files)))
		var r row
		for r.Name, r.Entry = range files {
			if err == nil {
				err = encoder.Encode(&r)
			}
		}
		return err
	})
}

func decode(file string, s *state) (snapshot, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	decoder, count := gob.NewDecoder(bufio.NewReaderSize(f, 64<<10)), 0
	if err := errors.Join(decoder.Decode(s), decoder.Decode(&count)); err != nil {
		return nil, err
	}
	files := make(snapshot, min(count, maxFiles))
	var r row
	for range count {
		r = row{} // gob leaves out zero fields
		if err := decoder.Decode(&r); err != nil {
			return nil, err
		}
		files[r.Name] = r.Entry
	}
	return files, nil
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
