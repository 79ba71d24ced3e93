package intercom

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"
)

const (
	// KeepRead is how long mail is kept after it was read. Unread mail, open asks and open tasks stay for good.
	KeepRead = 30 * 24 * time.Hour
	// keepArrivals is how long a repeat of another machine's message is recognised.
	keepArrivals = 400 * 24 * time.Hour
	upkeepTick   = 5 * time.Second
	pruneEvery   = 6 * time.Hour
	// Pruning takes the write lock for this many rows at a time, so that a send never waits long.
	mailBatch, peerBatch = 500, 50
)

// Upkeep does, until ctx ends, what a daemon would. A step that fails is logged, and tried again on the next tick.
func (s *Session) Upkeep(ctx context.Context) {
	tick := time.NewTicker(upkeepTick)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		s.store.LogFault("updating a peer's mark and mirror", s.repairMark())
		s.store.LogFault("telling of a receiver that has gone", s.reportGoneReceivers())
		if s.role == Agent { // A shell command is too short-lived to start on these.
			s.store.LogFault("indexing mail", s.store.index())
			s.store.LogFault("pruning old mail", s.store.prune())
			s.store.LogFault("pruning ended claims", s.store.Tree().Prune())
		}
	}
}

func (s *Session) reportGoneReceivers() error { return s.store.reportGone(awaited, s.key) }

// prune forgets old read mail, and then the peers and seats that nothing has needed for as long.
func (s *Store) prune() error {
	last, err := read(s, func(t *tx) (int64, error) { return value[int64](t, "SELECT pruned_at FROM upkeep") })
	if err != nil || time.Since(time.UnixMilli(last)).Abs() < pruneEvery {
		return err
	}
	if err := s.write(func(t *tx) error { return t.Exec("UPDATE upkeep SET pruned_at = ?", t.now) }); err != nil {
		return err
	}
	// Two readings of the clock must agree that mail is old, so that one jump of the clock deletes nothing.
	now := time.UnixMilli(min(last, time.Now().UnixMilli()))
	cutoff := now.Add(-KeepRead)
	return errors.Join(s.pruneMail(cutoff.UnixMilli()), s.pruneArrivals(now.Add(-keepArrivals).UnixMilli()),
		s.prunePeers(cutoff.UnixMilli()), s.pruneSeats(cutoff))
}

// inBatches writes batch after batch, until one says that it was the last.
func (s *Store) inBatches(batch func(*tx) (more bool, err error)) error {
	for {
		more, err := written(s, batch)
		if err != nil || !more {
			return err
		}
		// A lock that is released and taken again at once may never go to those who wait for it.
		time.Sleep(time.Millisecond)
	}
}

// pruneMail always leaves the newest message, so that no position is used twice.
func (s *Store) pruneMail(cutoff int64) error {
	const old = `FROM messages WHERE seq > ?1 AND seq <= ?2 AND read_at BETWEEN 1 AND ?3 AND NOT open AND seq < (SELECT max(seq) FROM messages)`
	var through int64
	return s.inBatches(func(t *tx) (more bool, err error) {
		after := through
		err = t.Scan(fields(&through, &more), `SELECT ifnull(max(seq), 0), ifnull(min(sent_at) < ?, 0)
			FROM (SELECT seq, sent_at FROM messages WHERE seq > ? ORDER BY seq LIMIT ?)`, cutoff, after, mailBatch)
		if err != nil || !more {
			return false, err
		}
		return true, t.Exec("DELETE FROM search WHERE rowid IN (SELECT seq "+old+"); DELETE "+old, after, through, cutoff)
	})
}

// pruneArrivals keeps the record of mail whose machine has not heard of it, since that machine may yet send it again.
func (s *Store) pruneArrivals(cutoff int64) error {
	return s.inBatches(func(t *tx) (bool, error) {
		ids, err := column[string](t, `DELETE FROM arrivals WHERE id IN (SELECT id FROM arrivals a
			WHERE at < ? AND NOT report AND NOT EXISTS (SELECT 1 FROM messages WHERE seq = a.seq) LIMIT ?) RETURNING id`, cutoff, mailBatch)
		return len(ids) == mailBatch, err
	})
}

// prunePeers marks dead peers as no longer joined, and deletes those that are old and that no mail or team names.
// Their folders are removed outside the write lock, since that is most of the work.
func (s *Store) prunePeers(cutoff int64) error {
	keys, err := read(s, func(t *tx) ([]int64, error) {
		return column[int64](t, "SELECT key FROM peers WHERE joined AND machine = '' OR NOT joined AND active_at < ?", cutoff)
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(keys, peerBatch) {
		deleted, err := written(s, func(t *tx) ([]Peer, error) { return t.deleteUnneeded(batch, cutoff) })
		if err != nil {
			return err
		}
		for _, peer := range deleted {
			if err := os.RemoveAll(string(peer.box)); err != nil {
				return err
			}
		}
		time.Sleep(time.Millisecond) // As in inBatches.
	}
	return nil
}

func (t *tx) deleteUnneeded(keys []int64, cutoff int64) (deleted []Peer, err error) {
	peers, err := t.peers("WHERE key IN (SELECT value FROM json_each(?))", listText(keys))
	if err != nil {
		return nil, err
	}
	for _, peer := range peers {
		if peer.alive() {
			continue
		}
		needed, err := value[bool](t, `SELECT active_at >= ?2
			OR EXISTS (SELECT 1 FROM messages WHERE sender = ?1) OR EXISTS (SELECT 1 FROM messages WHERE recipient = ?1)
			OR EXISTS (SELECT 1 FROM members WHERE peer = ?1) FROM peers WHERE key = ?1`, peer.key, cutoff)
		if err != nil {
			return nil, err
		}
		statement := "UPDATE peers SET joined = 0 WHERE key = ?"
		if !needed {
			statement = "DELETE FROM peers WHERE key = ?"
			deleted = append(deleted, peer)
		}
		if err := t.Exec(statement, peer.key); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

func (s *Store) pruneSeats(cutoff time.Time) error {
	for _, seat := range s.root.Seats() {
		info, err := os.Stat(string(seat))
		if err != nil || !info.ModTime().Before(cutoff) || seat.Owner().Read().Process.Alive() {
			continue
		}
		if err := os.RemoveAll(string(seat)); err != nil {
			return err
		}
	}
	return nil
}
