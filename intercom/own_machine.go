package intercom

import (
	"strings"

	"agent-intercom/intercom/presence"
)

// MachineNamer is a Transport by which other machines know this one.
type MachineNamer interface {
	// Machine is the name of the machine with this state folder, or empty while it has none.
	Machine(presence.Root) string
}

// withoutOwnMachine makes a local address of name@machine, if that is this machine. Peers elsewhere pass such addresses on.
func (s *Store) withoutOwnMachine(address string) string {
	name, machine := splitAddress(address)
	if name == "" || machine == "" {
		return address
	}
	for _, transport := range s.transports {
		if namer, ok := transport.(MachineNamer); ok && strings.EqualFold(machine, namer.Machine(s.root)) {
			return name
		}
	}
	return address
}
