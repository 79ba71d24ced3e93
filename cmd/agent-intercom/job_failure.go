package main

import (
	"errors"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
)

// failure puts an error in the shell's words and, with --json, also prints it as the last line.
func (v jobView) failure(err error) error {
	if _, worded := errors.AsType[statusError](err); err == nil || worded {
		return err
	}
	line := struct {
		Type      string   `json:"type"`
		OK        bool     `json:"ok"`
		Error     string   `json:"error"`
		Conflicts []string `json:"conflicts,omitempty"`
	}{Type: "result", Error: show.JobRefusal(err), Conflicts: executor.Conflicts(err)}
	if v.json {
		_ = v.printJSON(line) // Standard error says it too.
	}
	return errors.New(line.Error)
}
