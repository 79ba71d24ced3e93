// Package faultlog keeps the errors of background work, which has no caller to tell, for doctor to show.
package faultlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"agent-intercom/internal/lock"
)

// These limits keep the log under about 100 KB, or six times that if every character needs an escape.
const (
	maxFaults = 100
	maxText   = 500
)

// Fault is one error of one kind of work, however often it has happened.
type Fault struct {
	Work  string    `json:"work"`
	Error string    `json:"error"`
	Count int       `json:"count"`
	Last  time.Time `json:"last"`
}

// Path is the log of a state folder.
func Path(stateDir string) string { return filepath.Join(stateDir, "faults.log") }

// Record notes that work, such as "indexing mail", failed. It does nothing if err is nil.
// It never waits, and drops the fault if the log is busy or cannot be written.
func Record(stateDir, work string, err error) {
	if err == nil {
		return
	}
	fault := Fault{Work: work, Error: fmt.Sprintf("%.*s", maxText, err), Count: 1, Last: time.Now()}
	file, err := os.OpenFile(Path(stateDir), os.O_RDWR|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return
	}
	defer lock.Release(file)
	if lock.TryFile(file, lock.Exclusive) != nil {
		return
	}
	faults := decode(file)
	if i := slices.IndexFunc(faults, func(f Fault) bool { return f.Work == fault.Work && f.Error == fault.Error }); i >= 0 {
		fault.Count += faults[i].Count
		faults = slices.Delete(faults, i, i+1)
	}
	faults = append(faults, fault)
	var lines bytes.Buffer
	for _, f := range faults[max(0, len(faults)-maxFaults):] {
		_ = json.NewEncoder(&lines).Encode(f) // A Fault always encodes.
	}
	if _, err := file.WriteAt(lines.Bytes(), 0); err == nil {
		_ = file.Truncate(int64(lines.Len())) // A reader stops at what is left of the longer text.
	}
}

// Read returns the faults of a state folder, the latest last.
func Read(stateDir string) []Fault {
	data, _ := os.ReadFile(Path(stateDir)) // There is no log until something fails.
	return decode(bytes.NewReader(data))
}

// decode stops at the first damaged line.
func decode(from io.Reader) (faults []Fault) {
	for decoder := json.NewDecoder(from); ; {
		var fault Fault
		if decoder.Decode(&fault) != nil {
			return faults
		}
		faults = append(faults, fault)
	}
}
