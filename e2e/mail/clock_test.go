package mail_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host/grok"
)

// A test cannot set the clock, so this one moves the stored times the other way, under running processes.
func TestAClockJumpKeepsOrderNoticesAndMail(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	for name, jump := range map[string]time.Duration{"forward": year, "back": -year} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			state := w.Path("~/state")
			w = w.With("AGENT_INTERCOM_HOME=" + state)
			alice, bob := join(w, "alice"), join(w, "bob")
			m := startMonitor(w, bob.native)
			alice.sees(bob.id, idleWith(presence.Monitor))
			alice.send("bob", "read")
			w.Until("a notice", func() bool { return len(m.printed()) == 1 })
			bob.read()
			alice.send("bob", "before")
			w.Until("a second notice", func() bool { return len(m.printed()) == 2 })

			db, err := sql.Open("sqlite", filepath.Join(state, "intercom.db")+"?_pragma=busy_timeout(60000)")
			w.Check(err)
			defer db.Close()
			ctx, shift := context.Background(), -jump.Milliseconds()
			then := time.Now().UnixMilli() + shift
			_, err = db.ExecContext(ctx, `BEGIN IMMEDIATE;
				UPDATE messages SET read_at = iif(read_at, read_at + ?1, 0), sent_at = sent_at + ?1;
				UPDATE peers SET started_at = started_at + ?1, active_at = active_at + ?1, depth_at = depth_at + ?1;
				UPDATE upkeep SET pruned_at = ?2; COMMIT`, shift, then)
			w.Check(err)
			box := presence.Root(state).Seat(grok.Seat(bob.native)).Owner().Read().Box
			w.Check(box.Notice().Update(func(n *presence.Notice) { n.ToldAt, n.CoveredAt = n.ToldAt+shift, n.CoveredAt+shift }))

			alice.send("bob", "after")
			w.Until("a notice after the jump", func() bool { return len(m.printed()) > 2 })
			if got := texts(bob.read().Unread); !slices.Equal(got, []string{"before", "after"}) {
				t.Errorf("got %q", got)
			}
			w.Until("a pruning", func() bool {
				var at int64
				w.Check(db.QueryRowContext(ctx, "SELECT pruned_at FROM upkeep").Scan(&at))
				return at != then
			})
			time.Sleep(settle)
			if history := call[tools.History](bob, "history", args{}); len(history.Messages) != 3 {
				t.Errorf("%+v", history)
			}
		})
	}
}
