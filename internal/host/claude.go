package host

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ClaudeSession is the conversation that a Claude process has open.
type ClaudeSession struct {
	ID         string `json:"sessionId"`
	Name       string `json:"name"`
	NameSource string `json:"nameSource"`
}

// ReadClaudeSession reads Claude's own record, which follows /rename, /clear and /resume.
// The file is internal to Claude, so callers must do without it.
func ReadClaudeSession(claude Process) (session ClaudeSession, ok bool) {
	ok = readJSON(filepath.Join(ClaudeHome(), "sessions", strconv.Itoa(claude.PID)+".json"), &session)
	return session, ok
}

// Title is the name that the user gave the conversation, if any.
func (s ClaudeSession) Title() string {
	if s.NameSource != "user" {
		return ""
	}
	return s.Name
}

// ClaudeProcess is the Claude that started this hook or monitor. An MCP server must take its
// parent instead: there the variable is unset, or an outer Claude's.
func ClaudeProcess() Process {
	pid, _ := strconv.Atoi(os.Getenv("CLAUDE_PID"))
	return FindProcess(pid)
}

// ClaudeHeadless reports whether the Claude that started this process has no terminal UI.
func ClaudeHeadless() bool { return strings.HasPrefix(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk") }

// TypedInClaude reports whether a prompt came from a person. Every wake is submitted as one too.
func TypedInClaude(prompt string) bool { return !strings.HasPrefix(prompt, "<task-notification>") }
