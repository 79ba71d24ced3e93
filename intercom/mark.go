package intercom

import (
	"errors"

	"agent-intercom/intercom/presence"
)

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
		mark.Listening, mark.Mirrored = stored.Listening, stored.Mirrored
		if peer.Unread > 0 {
			mark.Mirrored, mirrorErr = t.extendMirror(peer, stored.Mirrored)
		}
		*stored = mark
	})
	return errors.Join(err, mirrorErr)
}

// mark computes the part of a mark that follows from the mail.
func (t *tx) mark(peer Peer) (presence.Mark, error) {
	mark := presence.Mark{Unread: peer.Unread}
	err := t.Scan(fields(&mark.Oldest, &mark.Latest, &mark.Owed, &mark.Asks, &mark.LatestOwed), `SELECT
		(SELECT ifnull(min(seq), 0) FROM messages INDEXED BY messages_waking WHERE recipient = ?1 AND NOT shown AND NOT quiet),
		(SELECT ifnull(max(seq), 0) FROM messages INDEXED BY messages_waking WHERE recipient = ?1 AND NOT shown AND NOT quiet),
		count(*), count(*) FILTER (WHERE kind != 'task'),
		ifnull(max(seq) FILTER (WHERE seq > (SELECT ifnull(max(seq), 0) FROM messages INDEXED BY messages_awaited WHERE open AND sender = ?1)), 0)
		FROM messages WHERE recipient = ?1 AND open AND shown = 1 AND quiet = 0`, peer.key)
	return mark, err
}

// extendMirror appends up to 64 unread messages after position mirrored, and returns how far it got.
func (t *tx) extendMirror(peer Peer, mirrored int64) (int64, error) {
	type line struct {
		presence.Line
		seq int64
	}
	missing, err := rows(t, func(l *line) []any {
		return fields(&l.seq, &l.Time, &l.FromID, &l.FromName, &l.MessageID, &l.Team, &l.ReplyTo, &l.ExpectsReply, &l.Kind, &l.Text)
	}, `SELECT seq, sent_at, f.id, f.name, m.id, team, reply_to, expects_reply, kind, text
		FROM messages m CROSS JOIN peers f ON f.key = sender`+unreadAfter+"ORDER BY seq LIMIT 64", peer.key, mirrored)
	for _, l := range missing {
		l.MessageID = storedID(l.MessageID, l.Time, l.seq)
		if err := peer.mirror.Append(l.Line); err != nil {
			return mirrored, err
		}
		mirrored = l.seq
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
