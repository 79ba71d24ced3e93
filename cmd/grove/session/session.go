// Package session tells Grove's two programs who calls them. It lies here because Grove itself knows nothing of the intercom.
package session

import (
	"agent-intercom/grove"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// Caller returns the intercom session that this process runs under, as one of its servers or as a command in its shell.
func Caller() (grove.Caller, bool) {
	owner, ok := presence.Root(host.StateDir()).Enclosing()
	if !ok {
		return grove.Caller{}, false
	}
	return grove.Caller{Name: owner.Peer, Lock: string(owner.Box.Alive())}, true
}
