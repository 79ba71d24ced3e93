package relay

import (
	"strings"
	"testing"

	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/expect"
)

func TestADepartureCountsWhileTheServerStillListsTheMachine(t *testing.T) {
	about := func(advisories, machine string) string { return strings.TrimSuffix(advisories, "*") + machine }
	departed := departures{}
	departed.note(about(wire.Departures, "laptop"))
	departed.note(about(wire.Departures, "desk"))
	departed.note(about(wire.Arrivals, "desk"))
	expect.Equal(t, "online", departed.takeFrom([]string{"cloud", "desk", "laptop"}), []string{"cloud", "desk"})
}
