package grok

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// sessionDir finds the folder in which Grok keeps a session, or returns "".
// Its name cannot be computed, since Grok hashes a long working directory.
func sessionDir(home, id string) string {
	matches, _ := fs.Glob(os.DirFS(home), "sessions/*/"+id+"/summary.json")
	if len(matches) == 0 {
		return ""
	}
	return filepath.Join(home, filepath.Dir(matches[0]))
}

// parentOf is the session that started a subagent, or "". A hook's input names only the subagent.
func parentOf(subagent string) string {
	// Only an open session can have a running subagent, and there are far fewer of those than stored ones.
	for _, tab := range readTabs(Home()) {
		if dir := sessionDir(Home(), tab.Session); dir != "" {
			if _, err := os.Stat(filepath.Join(dir, "subagents", subagent)); err == nil {
				return tab.Session
			}
		}
	}
	matches, _ := fs.Glob(os.DirFS(Home()), "sessions/*/*/subagents/"+subagent)
	if len(matches) == 0 {
		return ""
	}
	return strings.Split(matches[0], "/")[2]
}

// loggedEvent is a line of a session's event log, which has some events that no hook reports.
type loggedEvent struct {
	Type string    `json:"type"`
	At   time.Time `json:"ts"`
}

// latestEvent finds the latest event of one of these types near the end of the log of the session in dir.
// The log is internal to Grok, so callers must do without it.
func latestEvent(dir string, types ...string) loggedEvent {
	const tailSize = 256 << 10
	log, err := os.Open(filepath.Join(dir, "events.jsonl"))
	if err != nil {
		return loggedEvent{}
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return loggedEvent{}
	}
	tail := make([]byte, min(info.Size(), tailSize))
	size, _ := log.ReadAt(tail, info.Size()-int64(len(tail))) // A short read holds fewer events.
	for _, line := range slices.Backward(bytes.Split(tail[:size], []byte("\n"))) {
		var event loggedEvent
		if json.Unmarshal(line, &event) == nil && slices.Contains(types, event.Type) {
			return event
		}
	}
	return loggedEvent{}
}

// interjected reports whether anything was typed or sent into the latest turn of the session in dir.
func interjected(dir string) bool {
	return latestEvent(dir, "turn_started", "interjected").Type == "interjected"
}

// permissionAnswered reports whether the session in dir has had its answer to a permission dialog that opened at this time.
func permissionAnswered(dir string, openedAt time.Time) bool {
	const hookDelay = time.Second // The hook that noted the time ran a little after the dialog had opened.
	event := latestEvent(dir, "permission_requested", "permission_resolved")
	return event.Type == "permission_resolved" && event.At.After(openedAt.Add(-hookDelay))
}
