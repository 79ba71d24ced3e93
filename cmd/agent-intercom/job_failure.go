package main

import (
	"cmp"
	"errors"
	"regexp"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
)

// failure puts an error in the shell's words and, with --json, also prints it as the last line.
func (v jobView) failure(err error) error {
	if _, told := errors.AsType[statusError](err); err == nil || told {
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

var (
	// remedyWords takes a whole file name for one word, so that run_task.go stays as it is.
	remedyWords = regexp.MustCompile(`[\w./-]*\w(: true)?`)
	jobFlags    = map[string]string{
		"apply_task": "`jobs apply`", "continue_task": "`run --resume`", "task_status": "`jobs follow`",
		"undo_task": "`jobs undo`", "network: true": "--network", "allow_hosts": "--allow-host",
		"max_turns": "--max-turns", "timeout_sec": "--timeout", "verify_command": "--verify",
		"verify.output": "its output",
	}
)

// inJobFlags names commands and flags in a job's stored error or warning, whose remedy names the executor's tools and their arguments.
func inJobFlags(remedy string) string {
	return remedyWords.ReplaceAllStringFunc(remedy, func(word string) string { return cmp.Or(jobFlags[word], word) })
}
