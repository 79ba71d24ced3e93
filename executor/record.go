package executor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/atomicfile"
	"agent-intercom/internal/host"
)

// recordVersion is the format of a job's files. Raise it when an older program would misread them, or drop a field on saving.
//
// Version 1 had no number, and its field names differ only in letter case, so the same types read it.
// Its programs check no version. They cannot damage a newer job because the task's file has had another name since.
const recordVersion = 2

// NewerRecordError says that a job was recorded in a format that this program does not know.
type NewerRecordError struct {
	Path    string
	Version int
}

func (e *NewerRecordError) Error() string {
	return fmt.Sprintf("%s is in format %d, from a newer %s than this one; restart this session to use that", e.Path, e.Version, host.Product)
}

type jobRecord struct {
	Version int `json:"version"`
	Job
}

type taskRecord struct {
	Version int `json:"version"`
	Task
}

func (s *Store) loadJob(id string) (Job, error) {
	var job Job
	err := readRecord(s.path(id)+".json", &job)
	return job, err
}

func (s *Store) loadTask(id string) (Task, error) {
	var t Task
	err := readRecord(s.path(id, taskFile), &t)
	if errors.Is(err, fs.ErrNotExist) {
		err = readRecord(s.path(id, taskFileV1), &t)
	}
	return t, err
}

// save writes the job's record last, since that is what waiters look at.
func (s *Store) save(job Job, t Task) error {
	if err := s.saveTask(job.ID, t); err != nil {
		return err
	}
	return s.saveJob(job)
}

func (s *Store) saveTask(id string, t Task) error {
	if err := s.writeJSON(id, s.path(id, taskFile), taskRecord{recordVersion, t}, replaceFile); err != nil {
		return err
	}
	return os.RemoveAll(s.path(id, taskFileV1))
}

func (s *Store) saveJob(job Job) error {
	defer presence.Root(s.state).SignalChange()
	return s.writeJSON(job.ID, s.path(job.ID)+".json", jobRecord{recordVersion, job}, replaceFile)
}

// readRecord reads a file that has a version. A newer one is refused before its fields, whose types may have changed, are read.
func readRecord(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var header struct {
		Version int `json:"version"`
	}
	if err := decode(path, data, &header); err != nil {
		return err
	}
	if header.Version > recordVersion {
		return &NewerRecordError{path, header.Version}
	}
	return decode(path, data, into)
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return decode(path, data, into)
}

func decode(path string, data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// What writeJSON does with a file that is already there.
const (
	replaceFile = false
	failOnFile  = true
)

// writeJSON makes one of a job's files appear whole. The draft lies in the job's folder, so that those who watch there hear of every change.
func (s *Store) writeJSON(id, path string, value any, exclusive bool) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'), atomicfile.Options{NoSync: true, Exclusive: exclusive, DraftDir: s.path(id)})
}
