package intercom

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sessions joins a new store under each id.
func sessions(t *testing.T, ids ...string) (*Store, []*Session) {
	t.Helper()
	store := must(Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = store.Close() })
	var joined []*Session
	for _, id := range ids {
		joined = append(joined, must(store.Join(Identity{ID: id, Host: host.Other})))
		t.Cleanup(joined[len(joined)-1].Close)
	}
	return store, joined
}

func (s *Store) mustExec(t *testing.T, statement string, args ...any) {
	t.Helper()
	if err := s.write(func(t *tx) error { return t.Exec(statement, args...) }); err != nil {
		t.Fatal(err)
	}
}

func (s *Session) readAll(t *testing.T) []Message {
	t.Helper()
	page, _, err := s.Pending(t.Context(), Reading{MarkRead: true})
	return must(page, err)
}

func (s *Session) found(t *testing.T, query Query) (texts []string) {
	t.Helper()
	if err := s.History(query, func(m Tracked) bool {
		texts = append(texts, m.Text)
		return true
	}); err != nil {
		t.Fatal(err)
	}
	return texts
}

func TestFullInboxRefusesTheWholeSend(t *testing.T) {
	store, s := sessions(t, "alice", "bob", "carol")
	must(s[0].JoinTeam(Joining{Name: "all", Create: true, Members: []string{"carol", "bob"}}))
	store.mustExec(t, `WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?2)
		INSERT INTO messages (sent_at, sender, recipient, kind, status, team, reply_to, thread, hops, expects_reply, quiet, open, options, attachments, text)
		SELECT 1, ?1, ?1, 'message', '', '', '', '', 1, 0, 0, 0, '', '', 'filler' FROM n`, s[1].key, MaxUnread)
	for _, to := range []string{"bob", "@all"} {
		_, err := s[0].Send(Draft{To: to, Text: "one too many"})
		if _, refused := errors.AsType[*Refusal](err); !refused || !strings.Contains(err.Error(), "10000 unread") {
			t.Errorf("to %s: %v", to, err)
		}
	}
	if got := s[2].readAll(t); len(got) != 1 {
		t.Errorf("carol has %d messages", len(got))
	}
	taken := 0
	_, more, err := s[1].Pending(t.Context(), Reading{MarkRead: true, Take: func(Message) bool { taken++; return taken == 1 }})
	if must(more, err) != MaxUnread-1 {
		t.Errorf("%d are left", more)
	}
	must(s[0].Send(Draft{To: "bob", Text: "now there is room"}))
}

func TestPruningTakesOnlyOldReadMailAndUnneededPeers(t *testing.T) {
	store, s := sessions(t, "alice", "bob", "gone")
	for _, draft := range []Draft{{Text: "old word"}, {Text: "open task", Kind: Task}, {Text: "lately read word"}} {
		draft.To = "bob"
		must(s[0].Send(draft))
	}
	s[1].readAll(t)
	must(s[0].Send(Draft{To: "bob", Text: "unread"}))
	must(s[0].Send(Draft{To: "bob", Text: "newest"}))
	s[1].found(t, Query{Search: "word"})
	s[0].Close()
	s[2].Close()
	old := time.Now().Add(-KeepRead - 2*pruneEvery).UnixMilli()
	store.mustExec(t, "UPDATE messages SET sent_at = ?1, read_at = iif(read_at AND text NOT LIKE 'lately%', ?1, read_at)", old)
	store.mustExec(t, "UPDATE peers SET active_at = ?", old)
	// As if the clock had jumped, the last pruning is as old as the mail.
	store.mustExec(t, "UPDATE upkeep SET pruned_at = ?", old)
	if must(0, store.prune()); len(s[1].found(t, Query{})) != 5 {
		t.Fatal("one reading of the clock was enough to delete mail")
	}
	store.mustExec(t, "UPDATE upkeep SET pruned_at = pruned_at - ?", pruneEvery.Milliseconds())
	must(0, store.prune())
	if got := s[1].found(t, Query{}); !slices.Equal(got, []string{"newest", "unread", "lately read word", "open task"}) {
		t.Errorf("kept %q", got)
	}
	if got := s[1].found(t, Query{Search: "word"}); len(got) != 1 {
		t.Errorf("found %q", got)
	}
	if _, err := os.Stat(string(s[2].box)); err == nil || len(must(store.Peers("", true))) != 2 {
		t.Errorf("the peers are %+v", must(store.Peers("", true)))
	}
}

func TestRecipientUpdatesItsMarkForASenderThatCouldNot(t *testing.T) {
	_, s := sessions(t, "alice", "bob")
	box := s[1].box
	must(0, errors.Join(os.Remove(string(box.Mark())), os.Mkdir(string(box.Mark()), 0o700)))
	receipt := must(s[0].Send(Draft{To: "bob", Text: "stored all the same"}))[0]
	must(0, errors.Join(os.Remove(string(box.Mark())), s[1].repairMark(), s[1].repairMark()))
	mirror := string(must(os.ReadFile(string(box.Mirror()))))
	if mark := box.Mark().Read(); mark.Oldest != receipt.seq || mark.Unread != 1 || strings.Count(mirror, receipt.ID) != 1 {
		t.Errorf("the mark is %+v and the mirror %s", mark, mirror)
	}
}

func TestHopsStartAgainAfterAQuietSpell(t *testing.T) {
	store, s := sessions(t, "alice", "bob")
	must(s[0].Send(Draft{To: "bob", Text: "first"}))
	unread := must(s[1].Send(Draft{To: "alice", Text: "before reading"}))[0]
	s[1].readAll(t)
	deeper := must(s[1].Send(Draft{To: "alice", Text: "after reading"}))[0]
	store.mustExec(t, "UPDATE peers SET depth_at = depth_at - ?", quietSpell.Milliseconds())
	if later := must(s[1].Send(Draft{To: "alice", Text: "much later"}))[0]; unread.Hops != 1 || deeper.Hops != 2 || later.Hops != 1 {
		t.Errorf("the hops are %d, %d and %d", unread.Hops, deeper.Hops, later.Hops)
	}
}

func TestAPersonCanTakeUpAConversationThatWasStopped(t *testing.T) {
	store, s := sessions(t, "alice")
	bob := must(store.Join(Identity{ID: "bob", Host: grok.Kind, Seat: "bob"}))
	defer bob.Close()
	for typed, want := range map[time.Duration]int{-2 * time.Minute: 52, -time.Second: 1, time.Hour: 52} {
		must(s[0].Send(Draft{To: "bob", Text: "deep"}))
		store.mustExec(t, "UPDATE messages SET hops = 51, sent_at = sent_at - 60000")
		store.mustExec(t, "UPDATE peers SET depth = 0")
		must(0, store.root.Seat("bob").Turn().Update(func(turn *presence.Turn) { turn.TypedAt = time.Now().Add(typed).UnixMilli() }))
		bob.readAll(t)
		if got := must(bob.Send(Draft{To: "alice", Text: "on we go"}))[0]; got.Hops != want || got.Quiet != (want > 50) {
			t.Errorf("typed at %v: %d hops", typed, got.Hops)
		}
	}
}

func TestResumedFormerIDTakesOnlyTheMailAddressedToIt(t *testing.T) {
	store, s := sessions(t, "alice", "first", "taken")
	if must(s[1].Readdress("taken")) || !must(s[1].Readdress("second")) {
		t.Fatal("it moved to an id that was taken, or not to a free one")
	}
	for _, to := range []string{"first", "second"} {
		must(s[0].Send(Draft{To: to, Text: "for " + to}))
	}
	s[0].found(t, Query{Search: "for"})
	resumed := must(store.Join(Identity{ID: "first", Host: host.Other}))
	defer resumed.Close()
	for id, session := range map[string]*Session{"first": resumed, "second": s[1]} {
		got := session.found(t, Query{Search: "for"})
		if mark := session.box.Mark().Read(); !slices.Equal(got, []string{"for " + id}) || mark.Unread != 1 || mark.Oldest == 0 {
			t.Errorf("%s has %q: %+v", id, got, mark)
		}
	}
}

func TestWithdrawnAskIsNeitherOwedNorUnread(t *testing.T) {
	_, s := sessions(t, "alice", "bob")
	must(s[0].Send(Draft{To: "bob", Text: "well?", Kind: NeedsAdvisor}))
	must(0, s[1].Withdraw())
	byRecipient := must(s[1].Outstanding(1)).Asks.Count
	must(0, s[0].Withdraw())
	if open, mark := must(s[1].Outstanding(1)), s[1].box.Mark().Read(); byRecipient != 1 || open.Asks.Count != 0 || mark.Oldest != 0 || mark.Unread != 0 {
		t.Errorf("%+v; %+v", open, mark)
	}
}

func TestPruningManyPeersLetsOthersWriteInBetween(t *testing.T) {
	store, s := sessions(t, "alice")
	const dead = 20 * peerBatch
	store.mustExec(t, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO peers (id, box, joined) SELECT 'dead-' || i, 'dead-' || i, 1 FROM n`, dead)
	pruned := make(chan error, 1)
	go func() { pruned <- store.prunePeers(1) }()
	counts := map[int]bool{}
	for len(pruned) == 0 {
		counts[must(written(store, func(t *tx) (int, error) { return value[int](t, "SELECT count(*) FROM peers") }))] = true
	}
	must(0, <-pruned)
	if left := must(s[0].List(Listing{Offline: true})); len(counts) < 3 || len(left) > 0 {
		t.Errorf("writers saw only %v peers, and %d are left", counts, len(left))
	}
}
