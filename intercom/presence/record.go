package presence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"agent-intercom/internal/lock"
)

// How long a reader and a writer wait for a record. It is normally held for microseconds.
const (
	readPatience   = 100 * time.Millisecond
	updatePatience = 3 * time.Second
)

// Record is the path of a small JSON file that several processes read and change.
// Everything in one can be rebuilt, so a missing or damaged file reads as the zero value.
type Record[T any] string

// Read returns the present value.
func (r Record[T]) Read() (value T) {
	if file, err := open(string(r), os.O_RDONLY); err == nil {
		defer file.Close()
		_ = lockWithin(file, lock.Shared, readPatience) // A holder that has been stopped is not writing, so the file is whole.
		value, _, _ = load[T](file)
	}
	return value
}

// Update lets change edit the value while nobody else can, and writes only if it differs.
func (r Record[T]) Update(change func(*T)) error {
	file, err := create(string(r), os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := lockWithin(file, lock.Exclusive, updatePatience); err != nil {
		return err
	}
	value, size, err := load[T](file)
	if err != nil {
		return err
	}
	before, _ := json.Marshal(value) // If this fails, so does the next.
	change(&value)
	data, err := json.Marshal(value)
	if err != nil || bytes.Equal(data, before) {
		return err
	}
	// One padded write in place: a kill cannot tear it, and a rename would make ext4 flush.
	_, err = file.WriteAt(append(data, bytes.Repeat([]byte(" "), max(0, size-len(data)))...), 0)
	return err
}

// lockWithin gives up after patience, since a process that is stopped while it holds a record would hold up all others.
func lockWithin(file *os.File, mode lock.Mode, patience time.Duration) error {
	err := lock.TryFile(file, mode)
	for start := time.Now(); errors.Is(err, lock.ErrHeld); err = lock.TryFile(file, mode) {
		waited := time.Since(start)
		if waited > patience {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		time.Sleep(min(waited/4+20*time.Microsecond, 5*time.Millisecond))
	}
	return err
}

func load[T any](file *os.File) (value T, size int, err error) {
	data, err := io.ReadAll(file)
	if json.Unmarshal(data, &value) != nil {
		value = *new(T)
	}
	return value, len(data), err
}

// open is not held up by a pipe in the file's place. The flag also spares Go four system calls, and a send opens many files.
func open(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NONBLOCK, 0o600)
}

// create opens a private file, making it and its folder if need be.
func create(path string, flag int) (*os.File, error) {
	file, err := open(path, flag|os.O_CREATE)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return open(path, flag|os.O_CREATE)
}
