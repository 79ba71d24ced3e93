// Package host holds what we know of the programs that load the plugin.
// Unless a comment says otherwise, it was seen on Grok Build 1.0.41 and Claude Code 2.1.358.
package host

import "strings"

// Kind is the program that a session runs in.
type Kind string

// The hosts. Other is any MCP client that we know nothing about; Shell and Job are our own programs.
// Broker is whatever is on the far side of an Agent Intercom broker.
const (
	Grok   Kind = "grok"
	Claude Kind = "claude"
	Other  Kind = "mcp"
	Shell  Kind = "shell"
	Job    Kind = "job"
	Broker Kind = "broker"
)

// FromClient tells the host from the name in MCP's clientInfo. The environment cannot:
// a host started from the other's shell inherits its variables.
func FromClient(name string) Kind {
	switch {
	case strings.HasPrefix(name, "grok"):
		return Grok
	case name == "claude-code":
		return Claude
	default:
		return Other
	}
}

// ResultLimit is the size in bytes of the largest tool result that reaches the model whole.
func (k Kind) ResultLimit() int {
	if k == Claude {
		return 45_000
	}
	return 20_000
}
