package executor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/faultlog"
)

// maxPiece bounds a piece of streamed text, since writing one takes several copies of it.
const maxPiece = 32 << 10

// journal keeps a job's events twice: for programs, and as the log that people read.
type journal struct {
	mu          sync.Mutex
	events, log *os.File
	narrator    Narrator
	state       string // the folder of the fault log
}

func (s *Store) openJournal(job Job) (*journal, error) {
	events, err := appendTo(s.path(job.ID, eventsFile))
	if err != nil {
		return nil, err
	}
	log, err := appendTo(job.LogPath)
	if err != nil {
		events.Close()
		return nil, err
	}
	return &journal{events: events, log: log, narrator: Narrator{To: log}, state: s.state}, nil
}

func (j *journal) add(e Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.At = time.Now().UnixMilli()
	for rest := e.Text; ; {
		if e.Streamed() {
			e.Text = rest[:runeStart(rest, maxPiece)]
		}
		j.narrator.Tell(e)
		faultlog.Record(j.state, "logging a job's events", json.NewEncoder(j.events).Encode(e))
		rest = rest[len(e.Text):]
		if rest == "" {
			return
		}
	}
}

// runeStart is the last place up to limit at which text can be cut.
func runeStart(text string, limit int) int {
	if limit >= len(text) {
		return len(text)
	}
	for least := max(1, limit-utf8.UTFMax+1); limit > least && !utf8.RuneStart(text[limit]); {
		limit--
	}
	return limit
}

func (j *journal) size() int64 {
	size, _ := j.events.Seek(0, io.SeekEnd) // At worst a follower starts from the beginning.
	return size
}

func (j *journal) close() { closeAll([]*os.File{j.events, j.log}) }

// follower reads a job's events as they are added.
type follower struct {
	path   string
	offset int64
	give   func(Event)
}

func (s *Store) follow(job Job, w Waiter) *follower {
	f := &follower{path: s.path(job.ID, eventsFile), give: w.OnEvent}
	if t, err := s.loadTask(job.ID); err == nil && !w.Replay {
		f.offset = t.EventsAsked
	}
	return f
}

func (f *follower) drain() error {
	if f.give == nil {
		return nil
	}
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(f.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // A line that is still being written is read whole by the next call.
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the job's events: %w", err)
		}
		f.offset += int64(len(line))
		if e := (Event{}); json.Unmarshal(line, &e) == nil { // A kill can leave half a line.
			f.give(e)
		}
	}
}

// LogPage is a part of a job's log.
type LogPage struct {
	Text   string `json:"log"`       // or why it could not be read
	Cursor int64  `json:"logCursor"` // where the next page starts
	More   bool   `json:"logMore,omitempty"`
}

// Log gives up to maxBytes of a job's log: from a cursor on or, without one, its end.
func (s *Store) Log(job Job, cursor *int64, maxBytes int) LogPage {
	file, err := os.Open(job.LogPath)
	if err != nil {
		return LogPage{Text: err.Error()}
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // If this fails, the read below fails too, and says why.
	from := max(0, size-int64(maxBytes))
	if cursor != nil {
		from = min(max(0, *cursor), size)
	}
	data := make([]byte, min(size-from, int64(maxBytes)+1))
	if _, err := file.ReadAt(data, from); err != nil && !errors.Is(err, io.EOF) {
		return LogPage{Text: err.Error()}
	}
	end := runeStart(string(data), maxBytes)
	text := string(data[:end])
	if _, lines, found := strings.Cut(text, "\n"); cursor == nil && from > 0 && found && lines != "" {
		text = lines
	}
	return LogPage{Text: excerpt.Clean(text), Cursor: from + int64(end), More: from+int64(end) < size}
}
