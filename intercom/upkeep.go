package intercom

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"
)

const (
	// KeepRead is how long mail is kept after it was read. Unread mail, open asks and open tasks stay for good.
	KeepRead   = 30 * 24 * time.Hour
	upkeepTick = 5 * time.Second
	pruneEvery = 6 * time.Hour
	pruneBatch = 500
)

// Upkeep does, until ctx ends, what a daemon would. A step that fails is tried again on the next tick.
func (s *Session) Upkeep(ctx context.Context) {
	tick := time.NewTicker(upkeepTick)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			_ = errors.Join(s.reconcile(), s.store.index(), s.store.prune())
		}
	}
}

// reconcile rings if a sender died between its commit and its ring, or the mark was lost.
func (s *Session) reconcile() error {
	stale, err := read(s.store, func(t *tx) (bool, error) {
		stored := s.box.Mark().Read()
		self, err := t.peer(s.key)
		if err != nil {
			return false, err
		}
		var unmirrored bool
		mark, err := t.mark(self)
		mark.Mirrored, mark.Listening = stored.Mirrored, stored.Listening
		err = cmp.Or(err, t.Scan(fields(&unmirrored), "SELECT EXISTS (SELECT 1 FROM messages WHERE recipient = ? AND read_at = 0 AND seq > ?)", s.key, stored.Mirrored))
		return unmirrored || mark != stored, err
	})
	if err != nil || !stale {
		return err
	}
	return s.store.write(func(t *tx) error {
		t.touched[s.key] = true
		return nil
	})
}

// prune forgets old read mail, and then the peers and seats that nothing has needed for as long.
func (s *Store) prune() error {
	last, err := read(s, func(t *tx) (at int64, err error) {
		err = t.Scan(fields(&at), "SELECT pruned_at FROM upkeep")
		return at, err
	})
	if err != nil || time.Since(time.UnixMilli(last)).Abs() < pruneEvery {
		return err
	}
	if err := s.write(func(t *tx) error { return t.Exec("UPDATE upkeep SET pruned_at = ?", t.now) }); err != nil {
		return err
	}
	// Two readings of the clock must agree that mail is old, so that one jump costs nothing.
	cutoff := time.UnixMilli(min(last, time.Now().UnixMilli())).Add(-KeepRead)
	for after, more := int64(0), true; more; {
		if err := s.write(func(t *tx) (err error) {
			after, more, err = t.pruneMail(after, cutoff.UnixMilli())
			return err
		}); err != nil {
			return err
		}
	}
	return cmp.Or(s.write(func(t *tx) error { return t.prunePeers(cutoff.UnixMilli()) }), s.pruneSeats(cutoff))
}

// pruneMail goes through one batch after a position, and says whether old mail may follow.
// The newest message always stays, so that no position is used twice.
func (t *tx) pruneMail(after, cutoff int64) (through int64, more bool, err error) {
	err = t.Scan(fields(&through, &more), `SELECT ifnull(max(seq), 0), ifnull(min(sent_at) < ?, 0)
		FROM (SELECT seq, sent_at FROM messages WHERE seq > ? ORDER BY seq LIMIT ?)`, cutoff, after, pruneBatch)
	if err != nil || !more {
		return 0, false, err
	}
	const old = `FROM messages WHERE seq > ? AND seq <= ? AND read_at BETWEEN 1 AND ? AND NOT open AND seq < (SELECT max(seq) FROM messages)`
	return through, true, cmp.Or(
		t.Exec("DELETE FROM search WHERE rowid IN (SELECT seq "+old+")", after, through, cutoff),
		t.Exec("DELETE "+old, after, through, cutoff))
}

func (t *tx) prunePeers(cutoff int64) error {
	peers, err := t.peers(`WHERE joined OR active_at < ?`, cutoff)
	for _, peer := range peers {
		if err != nil || peer.alive() {
			continue
		}
		var needed bool
		err = cmp.Or(t.Exec("UPDATE peers SET joined = 0 WHERE key = ?", peer.key), t.Scan(fields(&needed), `SELECT active_at >= ?2
			OR EXISTS (SELECT 1 FROM messages WHERE sender = ?1) OR EXISTS (SELECT 1 FROM messages WHERE recipient = ?1)
			OR EXISTS (SELECT 1 FROM members WHERE peer = ?1) FROM peers WHERE key = ?1`, peer.key, cutoff))
		if err == nil && !needed {
			err = cmp.Or(t.Exec("DELETE FROM peers WHERE key = ?", peer.key), os.RemoveAll(string(peer.box)))
		}
	}
	return err
}

func (s *Store) pruneSeats(cutoff time.Time) (err error) {
	for _, seat := range s.root.Seats() {
		if info, statErr := os.Stat(string(seat)); statErr == nil && info.ModTime().Before(cutoff) && !seat.Owner().Read().Process.Alive() {
			err = cmp.Or(err, os.RemoveAll(string(seat)))
		}
	}
	return err
}
