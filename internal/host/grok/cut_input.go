package grok

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

// historyWait is how long Grok may take to save the reply that holds a call.
const historyWait = time.Second

// filePathOfCutInput finds the file of an edit whose input is over 128 KB. Grok gives a hook only
// the start of that, where the content comes first, but has the whole call in the session's history.
func (in hookInput) filePathOfCutInput() string {
	if in.Transcript == "" {
		return ""
	}
	historyFile := filepath.Join(filepath.Dir(in.Transcript), "chat_history.jsonl")
	for deadline := time.Now().Add(historyWait); time.Now().Before(deadline); time.Sleep(historyWait / 50) {
		history, _ := os.ReadFile(historyFile) // It may not be there yet.
		if arguments, found := argumentsOf(in.CallID, history); found {
			var paths toolPaths
			_ = json.Unmarshal([]byte(arguments), &paths) // A call that Grok cannot read writes nothing.
			return paths.FilePath
		}
	}
	return ""
}

// argumentsOf takes the last call with this id, since some models use an id again.
func argumentsOf(callID string, history []byte) (arguments string, found bool) {
	for line := range bytes.Lines(history) {
		var message struct {
			Calls []struct{ ID, Arguments string } `json:"tool_calls"`
		}
		if !bytes.Contains(line, []byte(callID)) || json.Unmarshal(line, &message) != nil {
			continue
		}
		for _, call := range message.Calls {
			if call.ID == callID {
				arguments, found = call.Arguments, true
			}
		}
	}
	return arguments, found
}
