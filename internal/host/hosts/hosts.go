// Package hosts is the registry of hosts.
package hosts

import (
	"slices"
	"strings"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/codex"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/opencode"
)

// Assumed is the host of a command that names none. The programs began as Grok's, and its users' files still run them that way.
const Assumed = grok.Kind

// All lists the hosts that we know.
func All() []host.Host {
	return []host.Host{
		grok.Host{},
		claude.Host{},
		codex.Host{},
		opencode.Host{},
	}
}

// Of is the host of this kind, or host.Generic.
func Of(kind host.Kind) host.Host {
	return find(func(traits host.Traits) bool { return traits.Kind == kind })
}

// ForClient is the host with this name in MCP's clientInfo, or host.Generic. The environment cannot tell,
// since a host that is started from another's shell inherits its variables.
func ForClient(name string) host.Host {
	return find(func(traits host.Traits) bool { return strings.HasPrefix(name, traits.Client) })
}

// Guarded names the files and folders in a project that configure any host. A job must not change them.
func Guarded() (names []string) {
	for _, h := range All() {
		names = append(names, h.Traits().Guarded...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func find(match func(host.Traits) bool) host.Host {
	for _, h := range All() {
		if match(h.Traits()) {
			return h
		}
	}
	return host.Generic{}
}
