package intercom

import (
	"strings"
	"testing"
)

func TestABrokersMailLeavesRoomForOurOwn(t *testing.T) {
	store, s := sessions(t, "alice", "bob")
	gateway := s[0].Gateway("broker")
	defer gateway.Disconnect()
	store.mustExec(t, "UPDATE peers SET unread = ? WHERE id = 'alice'", MaxRemoteUnread-1)
	receive := func(id string) error { return gateway.Receive(BrokerPeer{ID: "pi"}, id, "", Draft{Text: "hello"}) }
	if err := receive("last"); err != nil {
		t.Fatal(err)
	}
	if err := receive("one too many"); err == nil || !strings.Contains(err.Error(), "unread") {
		t.Errorf("past the limit: %v", err)
	}
	if err := receive("last"); err != nil {
		t.Errorf("a repeat is not acknowledged: %v", err)
	}
	must(s[1].Send(Draft{To: "alice", Text: "from one of ours"}))
}
