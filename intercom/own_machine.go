package intercom

import (
	"context"
	"strings"

	"agent-intercom/intercom/presence"
)

// MachineTransport is a Transport that links this machine to others, through a Relay. Its methods are given the state folder.
type MachineTransport interface {
	// Machine is the name by which the others know this machine, or empty while it is not linked.
	Machine(presence.Root) string
	// CatchUp returns once what waited for this machine is in the store, or at once with the reason why it cannot be fetched.
	CatchUp(context.Context, presence.Root) error
}

// machineLink returns the transport that links this machine to others, and the machine's name. Both are empty without a link.
func (s *Store) machineLink() (MachineTransport, string) {
	for _, transport := range s.transports {
		if linking, ok := transport.(MachineTransport); ok {
			if name := linking.Machine(s.root); name != "" {
				return linking, name
			}
		}
	}
	return nil, ""
}

// Machine is the name by which other machines know this one, or empty while it is not linked.
func (s *Store) Machine() string {
	_, name := s.machineLink()
	return name
}

// CatchUp waits for the mail and the rosters that other machines have sent while no relay ran here.
func (s *Store) CatchUp(ctx context.Context) error {
	transport, _ := s.machineLink()
	if transport == nil {
		return nil
	}
	return transport.CatchUp(ctx, s.root)
}

// withoutOwnMachine makes a local address of name@machine, if that is this machine. Peers elsewhere pass such addresses on.
func (s *Store) withoutOwnMachine(address string) string {
	name, machine := splitAddress(address)
	if name != "" && machine != "" && strings.EqualFold(machine, s.Machine()) {
		return name
	}
	return address
}
