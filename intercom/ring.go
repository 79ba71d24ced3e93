package intercom

import (
	"cmp"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// mirrorBatch bounds what one ring catches up on.
const mirrorBatch = 64

// ring brings a peer's mirror and mark up to date with the database. It is what wakes the peer.
func (t *tx) ring(key int64) error {
	peer, err := t.peer(key)
	if err != nil || peer.Host == host.Broker {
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
	return cmp.Or(err, mirrorErr)
}

// mark computes the part of a mark that follows from the mail.
func (t *tx) mark(peer Peer) (presence.Mark, error) {
	mark := presence.Mark{Unread: peer.Unread}
	err := t.Scan([]any{&mark.Oldest, &mark.Latest, &mark.Owed, &mark.LatestOwed}, `SELECT
		(SELECT ifnull(min(seq), 0) FROM messages INDEXED BY messages_waking WHERE recipient = ?1 AND NOT shown AND NOT quiet),
		(SELECT ifnull(max(seq), 0) FROM messages INDEXED BY messages_waking WHERE recipient = ?1 AND NOT shown AND NOT quiet),
		count(*), ifnull(max(seq), 0) FROM messages WHERE recipient = ?1 AND open AND shown = 1 AND quiet = 0`, peer.key)
	return mark, err
}

// extendMirror appends the unread mail after position mirrored, and returns how far it got.
func (t *tx) extendMirror(peer Peer, mirrored int64) (int64, error) {
	missing, err := t.messagesAs("'', '', text", "WHERE recipient = ? AND read_at = 0 AND seq > ? ORDER BY seq LIMIT ?", peer.key, mirrored, mirrorBatch)
	for _, m := range missing {
		if err := peer.mirror.Append(presence.Line{Time: m.SentAt, FromID: m.From.ID, FromName: m.From.Name, MessageID: m.ID,
			Team: m.Team, ReplyTo: m.ReplyTo, ExpectsReply: m.ExpectsReply, Kind: string(m.Kind), Text: m.Text}); err != nil {
			return mirrored, err
		}
		mirrored = m.seq
	}
	return mirrored, err
}
