package tree

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/atomicfile"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/lock"
)

// MaxCopy is the size in bytes of the largest file whose contents are kept for an Edit.
const MaxCopy = 16 << 20

// editWait is how long Edits waits for the hook that follows a write which it can already see.
const editWait = time.Second

// Edit is one change that a session's edit tool made to a file.
type Edit struct {
	// Path is the file's real path.
	Path string   `json:"path"`
	By   Identity `json:"by"`
	// Began is when Before was taken, and At is when the edit ended.
	Began  time.Time `json:"began"`
	At     time.Time `json:"at"`
	Before Version   `json:"before"`
	After  Version   `json:"after"`
}

// Version is a file at one moment.
type Version struct {
	// Known is false before an edit that began earlier than the recording.
	Known   bool        `json:"known"`
	Exists  bool        `json:"exists"`
	Mode    fs.FileMode `json:"mode"`
	Size    int64       `json:"size"`
	ModTime time.Time   `json:"modTime"`
	// Copy is the path of a file with the same bytes. It is empty above MaxCopy.
	Copy string `json:"copy"`
}

// recorder asks the hooks to keep, in Dir, the edits made below Root. It counts while its lock is held.
type recorder struct {
	Root string `json:"root"`
	Dir  string `json:"dir"`
}

// Record has the hooks keep in dir each edit that a session makes below root, until the result is
// closed or this process ends. A job needs them to tell its own changes from those of sessions.
// At other times no file's contents are copied.
func (s State) Record(root, dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := s.path("recorders", strings.ToLower(rand.Text()))
	held, err := lock.Own(name + ".lock")
	if err != nil {
		return nil, err
	}
	r := recording{name: name, held: held}
	err = presence.Record[recorder](name + ".json").Update(func(stored *recorder) {
		*stored = recorder{Root: folded(realPath(root)), Dir: dir}
	})
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

type recording struct {
	name string
	held io.Closer
}

func (r recording) Close() error { return errors.Join(removeRecorder(r.name), r.held.Close()) }

func removeRecorder(name string) error {
	return errors.Join(os.RemoveAll(name+".json"), os.RemoveAll(name+".lock"))
}

// recorderNames gives the path of each recorder's two files, less their extension.
func (s State) recorderNames() (names []string) {
	entries, _ := os.ReadDir(s.path("recorders")) // The folder comes with the first job.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			names = append(names, s.path("recorders", name))
		}
	}
	return names
}

func (s State) pruneRecorders() (err error) {
	for _, name := range s.recorderNames() {
		if !lock.Held(name + ".lock") {
			err = errors.Join(err, removeRecorder(name))
		}
	}
	return err
}

// eachRecorded calls keep for each file of a call and each recorder that wants it. The stem is the
// start of the names of that edit's files.
func (s Session) eachRecorded(call Call, keep func(path, stem string) error) (err error) {
	if len(call.Writes) == 0 {
		return nil
	}
	for _, name := range s.state.recorderNames() {
		r := presence.Record[recorder](name + ".json").Read()
		if r.Dir == "" || !lock.Held(name+".lock") {
			continue
		}
		for _, given := range call.Writes {
			if path := realPath(given); fspath.Within(folded(path), r.Root) {
				err = errors.Join(err, keep(path, filepath.Join(r.Dir, digest(s.key(), call.ID, path))))
			}
		}
	}
	return err
}

// An edit is in STEM.begun while it runs, and then in a file of its own that ends in .edit.
const (
	begunSuffix = ".begun"
	editSuffix  = ".edit"
)

func (s Session) saveBefore(call Call, by Identity) error {
	return s.eachRecorded(call, func(path, stem string) error {
		before, err := saveVersion(path, filepath.Dir(stem))
		if err != nil {
			return err
		}
		return writeEdit(stem+begunSuffix, Edit{Path: path, By: by, Began: s.state.now(), Before: before})
	})
}

// saveAfter completes the edits of the files that were written, and forgets the call's others.
func (s Session) saveAfter(call Call, written []string, by Identity) error {
	return s.eachRecorded(call, func(path, stem string) error {
		defer os.Remove(stem + begunSuffix)
		done := stem + editSuffix
		if call.ID == "" {
			done = stem + rand.Text() + editSuffix
		}
		if !slices.Contains(written, path) || exists(done) { // The hook may be installed twice.
			return nil
		}
		after, err := saveVersion(path, filepath.Dir(stem))
		if err != nil {
			return err
		}
		edit := presence.Record[Edit](stem + begunSuffix).Read()
		edit.Path, edit.By, edit.At, edit.After = path, by, s.state.now(), after
		return writeEdit(done, edit)
	})
}

func writeEdit(path string, edit Edit) error {
	return presence.Record[Edit](path).Update(func(stored *Edit) { *stored = edit })
}

// saveVersion copies a file into dir under the digest of its contents, so that what one edit
// leaves and the next one finds is kept once.
func saveVersion(path, dir string) (Version, error) {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return Version{Known: true}, nil
	} else if err != nil {
		return Version{}, err
	}
	version := Version{Known: true, Exists: true, Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime()}
	if !info.Mode().IsRegular() || info.Size() > MaxCopy {
		return version, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Version{}, err
	}
	version.Copy = filepath.Join(dir, digest(string(data)))
	if exists(version.Copy) {
		return version, nil
	}
	return version, atomicfile.Write(version.Copy, data, atomicfile.Options{NoSync: true})
}

// Edits returns the edits that were recorded in dir and ended in a span of time, the oldest first.
// A zero end leaves the span open. Call it after looking at the files: it waits briefly for the
// record of an edit whose write has already happened.
func Edits(dir string, from, to time.Time) ([]Edit, error) {
	for deadline := time.Now().Add(editWait); time.Now().Before(deadline); time.Sleep(editWait / 100) {
		begun, _ := readEdits(dir, begunSuffix) // The next call reports it.
		if !slices.ContainsFunc(begun, justWritten) {
			break
		}
	}
	edits, err := readEdits(dir, editSuffix)
	slices.SortFunc(edits, func(a, b Edit) int { return a.At.Compare(b.At) })
	chain(edits)
	return slices.DeleteFunc(edits, func(e Edit) bool { return e.At.Before(from) || !to.IsZero() && e.At.After(to) }), err
}

// chain makes an edit start from the result of an earlier one that ended after it began.
// A host may announce all the calls of one reply before it runs the first.
func chain(edits []Edit) {
	latest := map[string]Edit{}
	for i, edit := range edits {
		if earlier, found := latest[edit.Path]; found && edit.Before.Known && edit.Began.Before(earlier.At) {
			edits[i].Before = earlier.After
		}
		latest[edit.Path] = edit
	}
}

// justWritten reports whether the file of an unfinished edit changed a moment ago.
func justWritten(begun Edit) bool {
	info, err := os.Stat(begun.Path)
	return err == nil && !info.ModTime().Equal(begun.Before.ModTime) && time.Since(info.ModTime()) < 5*editWait
}

func readEdits(dir, suffix string) (edits []Edit, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), suffix) {
			continue
		}
		if edit := presence.Record[Edit](filepath.Join(dir, entry.Name())).Read(); edit.Path != "" {
			edits = append(edits, edit)
		}
	}
	return edits, err
}
