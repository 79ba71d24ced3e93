package intercom

import (
	"errors"

	"agent-intercom/intercom/presence"
)

// mirrorBatch is the most messages that one update adds to a mirror.
const mirrorBatch = 64

// updateMark brings a local peer's mark and mirror up to date with the database. A change of the mark is what wakes the peer.
func (t *tx) updateMark(key int64) error {
	peer, err := t.peer(key)
	if err != nil || peer.Remote() {
		return err
	}
	mark, err := t.mark(peer)
	if err != nil {
		return err
	}
	var mirrorErr error
	err = peer.box.Mark().Update(func(stored *presence.Mark) {
		mark.Listening = stored.Listening
		mark.Mirrored, mirrorErr = t.extendMirror(peer, stored.Mirrored)
		*stored = mark
	})
	return errors.Join(err, mirrorErr)
}

// mark computes the part of a mark that follows from the mail.
func (t *tx) mark(peer Peer) (presence.Mark, error) {
	mark := presence.Mark{Unread: peer.Unread}
	err := t.Scan(fields(&mark.Oldest, &mark.Latest, &mark.Owed, &mark.LatestOwed, &mark.Asks), `SELECT
		(SELECT ifnull(min(seq), 0) FROM messages INDEXED BY messages_waking WHERE recipient = ?1 AND NOT shown AND NOT quiet),
		(SELECT ifnull(max(seq), 0) FROM messages INDEXED BY messages_waking WHERE recipient = ?1 AND NOT shown AND NOT quiet),
		count(*), ifnull(max(seq), 0), count(*) FILTER (WHERE kind != 'task')
		FROM messages WHERE recipient = ?1 AND open AND shown = 1 AND quiet = 0`, peer.key)
	return mark, err
}

// extendMirror appends the unread mail after position mirrored, and returns how far it got.
func (t *tx) extendMirror(peer Peer, mirrored int64) (int64, error) {
	missing, err := t.messagesWith(textOnly, unreadAfter+"ORDER BY seq LIMIT ?", peer.key, mirrored, mirrorBatch)
	for _, m := range missing {
		line := presence.Line{Time: m.SentAt, FromID: m.From.ID, FromName: m.From.Name, MessageID: m.ID,
			Team: m.Team, ReplyTo: m.ReplyTo, ExpectsReply: m.ExpectsReply, Kind: string(m.Kind), Text: m.Text}
		if err := peer.mirror.Append(line); err != nil {
			return mirrored, err
		}
		mirrored = m.seq
	}
	return mirrored, err
}

// repairMark updates the session's mark if a sender died before it could, or the file was lost.
func (s *Session) repairMark() error {
	stale, err := read(s.store, func(t *tx) (bool, error) {
		stored := s.box.Mark().Read()
		self, err := t.peer(s.key)
		if err != nil {
			return false, err
		}
		mark, err := t.mark(self)
		if err != nil {
			return false, err
		}
		mark.Mirrored, mark.Listening = stored.Mirrored, stored.Listening
		unmirrored, err := t.hasUnread(s.key, stored.Mirrored)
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
