package intercom

import (
	"strings"
	"testing"
)

func TestForeignMailLeavesRoomForOurOwn(t *testing.T) {
	store, s := sessions(t, "alice", "bob")
	gateway := s[0].Attach(nil)
	defer gateway.Disconnect()
	store.mustExec(t, "UPDATE peers SET unread = ? WHERE id = 'alice'", MaxForeignUnread-1)
	receive := func(id string) error { return gateway.Receive(Foreigner{ID: "pi"}, id, "", Draft{Text: "hello"}) }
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
