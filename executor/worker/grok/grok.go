// Package grok is Grok Build as a worker. It drives one Grok over ACP, with Grok's own sandbox off, in a home of its own
// that holds no credential, and names the cause when it fails. What it knows of Grok's extensions and quirks was seen on 1.0.41.
package grok

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/fspath"
	grokhost "agent-intercom/internal/host/grok"
)

// Worker is a Grok that is ready to start.
type Worker struct {
	worker.Request
	program  string
	home     string // its private GROK_HOME
	tools    Tools
	settings settings
	keys     *keyring
	// files are the rest of the user's Grok home that the worker gets, by name.
	files map[string][]byte
}

// arguments turn off Grok's own sandbox, which cannot start inside another on every system, and its shared leader, which would run the tools outside ours.
var arguments = []string{"--no-auto-update", "--sandbox", "off", "agent", "--no-leader", "stdio"}

// New reads the user's Grok settings for a request. It starts and writes nothing.
func New(request worker.Request) (worker.Worker, error) {
	request.SessionID = strings.ToLower(request.SessionID)
	w := &Worker{
		Request: request, program: grokhost.Executable(), tools: toolsFor(request),
		home: filepath.Join(sandbox.SessionDir(request.SessionID), "grok"), keys: newKeyring(),
	}
	if err := w.check(); err != nil {
		return nil, err
	}
	if err := w.readSettings(); err != nil {
		return nil, err
	}
	w.keys.protectVariables()
	w.files[loginFile] = w.keys.protectLogin(w.program)
	w.MCPServers = w.keys.protectServers(w.MCPServers)
	return w, nil
}

func (w *Worker) check() error {
	userHome, cwd := fspath.Resolve(grokhost.Home()), fspath.Resolve(w.Cwd)
	switch {
	case fspath.Within(cwd, userHome) && !fspath.Within(cwd, filepath.Join(userHome, "worktrees")):
		return fmt.Errorf("%s holds the state of Grok: choose a project folder", cwd)
	case w.MCPOnly && len(w.MCPServers) == 0:
		return errors.New("mcp-only leaves the worker no tools without an MCP server: name one in an MCP config")
	case w.ReadOnly && !w.MCPOnly && !slices.ContainsFunc(w.tools.Only, readsFiles):
		return errors.New("a review could read no file: MCP_GROK_REVIEW_TOOLS and MCP_GROK_REVIEW_DISALLOWED must leave it read_file or grep")
	}
	for _, rule := range slices.Concat(w.Allow, w.Deny) {
		if err := checkRule(rule); err != nil {
			return err
		}
	}
	return worker.CheckServers(w.MCPServers)
}

// Needs keeps the user's Grok home hidden, except for the programs in it.
func (w *Worker) Needs() sandbox.Needs {
	userHome := grokhost.Home()
	_, began := locateSession(w.home, w.SessionID)
	needs := sandbox.Needs{
		Read:  []string{filepath.Join(userHome, "bin"), filepath.Join(userHome, "downloads"), w.program},
		Write: []string{w.home}, Hide: []string{userHome, LoginPath()},
		KeyVariables: w.keys.variableNames(), Endpoints: w.keys.endpoints(), ExtraRoots: os.Getenv(extraRootsVariable), SessionCwd: began,
	}
	for _, server := range w.MCPServers {
		needs.Programs = slices.Concat(needs.Programs, []string{server.Command}, server.Args)
	}
	return needs
}

// MarshalJSON describes the worker for a dry run.
func (w *Worker) MarshalJSON() ([]byte, error) {
	request := w.Request
	request.MCPServers = nil
	for _, server := range w.MCPServers {
		request.MCPServers = append(request.MCPServers, server.Redacted())
	}
	return json.Marshal(struct {
		worker.Request
		Program string   `json:"program"`
		Args    []string `json:"args"`
		Home    string   `json:"grokHome"`
		Tools   Tools    `json:"tools"`
	}{request, w.program, arguments, w.home, w.tools})
}
