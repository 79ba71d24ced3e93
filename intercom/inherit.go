package intercom

import (
	"cmp"
	"slices"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Inherit makes the session the holder of a name that its user gave it. It takes over from each session that had
// the name, has gone, and was in the same project and scope.
func (s *Session) Inherit(name string) error {
	return s.takeOverFrom(func(t *tx, self Peer) ([]Peer, error) {
		namesakes, err := t.named(s.scope, oneLine(name, MaxName))
		return slices.DeleteFunc(namesakes, func(p Peer) bool {
			return p.key == s.key || !p.LocalAgent() || p.inUse() || project(p.Cwd) != project(self.Cwd)
		}), err
	})
}

// Succeed takes over from the peer with this id, even if that is alive. It is for a session that replaces another in a window.
func (s *Session) Succeed(id string) error {
	return s.takeOverFrom(func(t *tx, _ Peer) ([]Peer, error) {
		return t.peers("WHERE id = ?1 AND key != ?2 AND role = 'agent' AND transport = '' AND successor IS NOT ?2", id, s.key)
	})
}

// inUse is false of a local session that has ended, or that only outlives its window.
func (p *Peer) inUse() bool { return p.alive() && (p.seat == "" || !p.seat.Owner().Read().Closed) }

func project(cwd string) string { return cmp.Or(fspath.Repository(cwd), cwd) }

// takeOverFrom takes the write lock only if find returns somebody.
func (s *Session) takeOverFrom(find func(t *tx, self Peer) ([]Peer, error)) error {
	predecessors := func(t *tx) ([]Peer, error) {
		self, err := t.peer(s.key)
		if err != nil {
			return nil, err
		}
		return find(t, self)
	}
	found, err := read(s.store, predecessors)
	if err != nil || len(found) == 0 {
		return err
	}
	return s.store.write(func(t *tx) error {
		found, err := predecessors(t)
		if err != nil {
			return err
		}
		for _, old := range found {
			if err := t.takeOver(old, s.key); err != nil {
				return err
			}
		}
		// The mail may be older than what the session was last told of, and would then not count as news.
		// After the commit would be too late: the session may have been told by then, and would be told twice.
		return s.box.Notice().Update((*presence.Notice).Forget)
	})
}

// takeOver gives heir the unread mail, the open asks and tasks on both sides, and the teams of old.
// What old had read but not finished becomes unread, since heir has never seen it.
func (t *tx) takeOver(old Peer, heir int64) error {
	interrupted, err := t.untold(owed+" AND sender != ?2", "s.status = 'gone'", old.key, heir)
	if err != nil {
		return err
	}
	const text = "The receiver's session has ended. A new session has its name, and starts on what you sent from the beginning."
	if err := t.tellSenders(interrupted, Gone, text); err != nil {
		return err
	}
	t.touched[old.key], t.touched[heir], t.durable = true, true, true
	err = t.Exec(`
		UPDATE messages SET recipient = ?2, shown = 0, read_at = 0, via = iif(via LIKE '@%', via, '') WHERE recipient = ?1 AND (read_at = 0 OR open);
		UPDATE messages SET sender = ?2 WHERE sender = ?1 AND (open OR read_at = 0 AND seq IN (SELECT seq FROM deliveries));
		`+recountUnread+`;
		`+reindex+`recipient = ?2 AND read_at = 0 OR open AND sender = ?2;
		`+passOnTeams+`;
		UPDATE peers SET name_fold = '', given_fold = '' WHERE key = ?1 AND ?3`, old.key, heir, !old.inUse())
	if err != nil {
		return err
	}
	return t.forgetGone(heir)
}

// resumeWork is for a session that comes back after its host has ended. It would sit at its prompt while others wait
// for it, so the asks and tasks that it had read become unread again, and wake it. Those of senders that have gone do not.
func (t *tx) resumeWork(peer Peer) error {
	if !peer.lostItsHost() {
		return nil
	}
	begun, err := t.messagesWith(noBody, "WHERE "+owed+" AND shown AND sender != recipient", peer.key)
	if err != nil {
		return err
	}
	for _, m := range begun {
		sender, err := t.peer(m.From.key)
		if err != nil {
			return err
		}
		if sender.hasGone() {
			continue
		}
		if err := t.Exec("UPDATE messages SET shown = 0, read_at = 0 WHERE seq = ?", m.seq); err != nil {
			return err
		}
	}
	return t.Exec(recountUnread, peer.key, peer.key)
}

// lostItsHost reports whether the process in which the peer's model last ran has ended. It is false where only the server
// was restarted, since the model then works on, and for an unknown client, which may be a script that is run again and again.
func (p *Peer) lostItsHost() bool {
	if p.seat == "" || p.Host == host.Other {
		return false
	}
	process := p.seat.Owner().Read().Process
	return process.PID != 0 && !process.Alive()
}

// passOnTeams gives the peer ?2 the place of the peer ?1 in its teams, and makes it the successor.
const passOnTeams = `UPDATE OR REPLACE members SET peer = ?2 WHERE peer = ?1;
	UPDATE teams SET manager = ?2 WHERE manager = ?1;
	UPDATE peers SET successor = ?2 WHERE (key = ?1 OR successor = ?1) AND key != ?2`

// recountUnread is for after mail has moved between the peers ?1 and ?2, which the triggers do not count.
const recountUnread = `UPDATE peers SET unread = (SELECT count(*) FROM messages WHERE recipient = key AND read_at = 0) WHERE key IN (?1, ?2)`

// forgetGone is for a receiver that is back. Its senders are then told if it goes again.
func (t *tx) forgetGone(receiver int64) error {
	return t.Exec("DELETE FROM stalls WHERE status = 'gone' AND "+owed, receiver)
}

// successorOf is the peer that now gets the mail of peer: itself, unless it has gone and another has taken over its name.
func (t *tx) successorOf(peer Peer) (Peer, error) {
	if peer.successor == 0 || peer.alive() {
		return peer, nil
	}
	return t.peer(peer.successor)
}
