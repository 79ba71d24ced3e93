package grok

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agent-intercom/executor/worker"
	grokhost "agent-intercom/internal/host/grok"
)

// Tools says which of Grok's tools the worker has.
type Tools struct {
	Only       []string `json:"only,omitempty"` // empty for all that are not Removed
	Removed    []string `json:"removed,omitempty"`
	ApproveAll bool     `json:"approveAll"` // if false, only the request's Allow rules approve a call
}

// Permits reports whether the worker may have a tool. Grok drops a whole allowlist, without a word,
// for one name that it does not know, so what it advertises must be checked with this.
func (t Tools) Permits(name string) bool {
	return !slices.Contains(t.Removed, name) && (len(t.Only) == 0 || slices.Contains(t.Only, name))
}

func readingTools() []string {
	return []string{"read_file", "grep", "list_dir", "ask_user_question", "todo_write", "web_search", "web_fetch"}
}

// hashlineTools gives the tools that replace the usual ones when xAI's server turns on its other set of file tools.
var hashlineTools = map[string]string{"read_file": "hashline_read", "grep": "hashline_grep"}

func readsFiles(tool string) bool {
	return hashlineTools[tool] != "" || slices.Contains(slices.Collect(maps.Values(hashlineTools)), tool)
}

// withHashline returns the same choice of tools in that other set.
func (t Tools) withHashline() Tools {
	t.Only = slices.Clone(t.Only)
	for i, name := range t.Only {
		t.Only[i] = cmp.Or(hashlineTools[name], name)
	}
	return t
}

func mcpTools() []string { return []string{"search_tool", "use_tool"} }

func toolsFor(r worker.Request) Tools {
	// These wait for a person, outlast the turn or send the project elsewhere.
	t := Tools{ApproveAll: len(r.Allow) == 0, Removed: []string{
		"enter_plan_mode", "exit_plan_mode", "scheduler_create", "scheduler_delete", "scheduler_list", "monitor", "workflow",
		"send_feedback", "image_gen", "image_edit", "image_to_video", "reference_to_video",
	}}
	if !r.Network {
		t.Removed = append(t.Removed, "web_search", "web_fetch") // A search runs on the model's server, past the sandbox.
	}
	switch {
	case r.MCPOnly:
		t.Only = mcpTools()
	case r.ReadOnly:
		t.Only = append(reviewTools(t.Removed), mcpTools()...)
	}
	if len(r.MCPServers) == 0 {
		t.Removed = append(t.Removed, mcpTools()...)
		t.Only = slices.DeleteFunc(t.Only, func(name string) bool { return slices.Contains(mcpTools(), name) })
	}
	return t
}

// reviewTools lets the user's two variables choose among the reading tools. They cannot add another.
func reviewTools(removed []string) []string {
	wanted := userList("MCP_GROK_REVIEW_TOOLS")
	if len(wanted) == 0 {
		wanted = []string{"read_file", "grep", "list_dir", "ask_user_question", "web_search", "web_fetch"}
	}
	removed = append(userList("MCP_GROK_REVIEW_DISALLOWED"), removed...)
	return slices.DeleteFunc(readingTools(), func(name string) bool {
		return !slices.Contains(wanted, name) || slices.Contains(removed, name)
	})
}

// checkRule catches what Grok would skip in silence when it reads a rule from its config.
func checkRule(rule string) error {
	kinds := grokhost.RuleKinds()
	kind, _, hasPattern := strings.Cut(rule, "(")
	if hasPattern != strings.HasSuffix(rule, ")") || !slices.Contains(kinds, kind) && (hasPattern || !strings.HasPrefix(kind, "mcp__")) {
		return fmt.Errorf("%q is not a tool rule: write one of %s, alone or with a pattern, as in Bash(git *)", rule, strings.Join(kinds, ", "))
	}
	return nil
}

// userList returns the items of a variable that lists them with commas or spaces.
func userList(variable string) []string {
	return strings.Fields(strings.ReplaceAll(os.Getenv(variable), ",", " "))
}
