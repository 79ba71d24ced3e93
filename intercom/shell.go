package intercom

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

const (
	maxShellName = 64
	// shellRefresh is how long an unchanged address is used without a write. It is far less than KeepRead.
	shellRefresh = 24 * time.Hour
)

// JoinShell joins as the lasting address of a person or script, which stays offline until Attend.
// Its id is never the bare name, which would outrank an agent that is given that name later.
func (s *Store) JoinShell(name, scope, cwd string) (*Session, error) {
	if name == "" || name != oneLine(name, maxShellName) || name[0] == '@' {
		return nil, refuse("the name %.80q must be one line of 1 to %d characters, and not start with @", name, maxShellName)
	}
	who := Identity{ID: shellID(name, scope), Name: name, Scope: scope, Host: host.Shell, Cwd: cwd}
	known, err := read(s, func(t *tx) (Peer, error) { return t.vetShell(&who) })
	if err != nil {
		return nil, err
	}
	if known.Cwd != cwd || time.Since(time.UnixMilli(known.ActiveAt)).Abs() >= shellRefresh {
		online, err := s.Join(who)
		if err != nil {
			return nil, err
		}
		online.Close()
		known.key, known.box = online.key, online.box
	}
	return &Session{store: s, key: known.key, box: known.box, scope: scope}, nil
}

// Attend takes a shell address online until Close. It is for a command that waits for mail.
func (s *Session) Attend() error {
	self, err := s.Self()
	if err != nil {
		return err
	}
	online, err := s.store.Join(Identity{ID: self.ID, Name: self.Name, Scope: self.Scope, Host: host.Shell, Cwd: self.Cwd})
	if err == nil {
		s.alive = online.alive
	}
	return err
}

func shellID(name, scope string) string {
	id := fmt.Sprintf("%s-%s", host.Shell, fold(name))
	if scope != "" {
		id += fmt.Sprintf("-%.3x", sha256.Sum256([]byte(scope)))
	}
	return id
}

// vetShell refuses a name that could pass for an agent's or a job's. The id of a shell address stands for it.
// It returns the address, if that exists.
func (t *tx) vetShell(who *Identity) (known Peer, err error) {
	namesakes, err := t.peers(`WHERE id IN (?1, ?2) OR key = (SELECT peer FROM former_ids WHERE id = ?1)
		OR (name_fold = ?3 OR given_fold = ?3) AND scope = ?4`, who.Name, who.ID, fold(who.Name), who.Scope)
	if err != nil {
		return known, err
	}
	for _, peer := range namesakes {
		if peer.Host == host.Shell && peer.ID == who.Name && peer.Scope == who.Scope {
			who.ID, who.Name = peer.ID, peer.Name
			return peer, nil
		}
		if peer.Host == host.Shell && peer.ID == who.ID {
			known, who.Name = peer, peer.Name
		}
	}
	for _, peer := range namesakes {
		switch {
		case peer.Host == host.Shell:
		case known.ID == "":
			return known, refuse("%q is the name of a %s peer; choose another with --as", who.Name, peer.Host)
		case peer.alive():
			return known, refuse("%q is now the name of a %s peer; use your address's id: --as %s", who.Name, peer.Host, host.ShellWord(who.ID))
		}
	}
	prefix, _, dashed := strings.Cut(fold(who.Name), "-")
	if kind := host.Kind(prefix); dashed && (kind == host.Job || hosts.Of(kind).Traits().Kind == kind) {
		return known, refuse("%q starts as only an agent's or a job's name does; choose another with --as", who.Name)
	}
	return known, nil
}

// CloseAtExit is Close for a process that is about to end. The last to close a database folds its log
// in, which with making the next log takes four more syncs, so it is left open until the log has some size.
func (s *Store) CloseAtExit() {
	const cheapToReplay = 512 << 10
	if log, err := os.Stat(filepath.Join(string(s.root), databaseName+"-wal")); err != nil || log.Size() > cheapToReplay {
		_ = s.Close() // All that was confirmed is on disk either way.
	}
}

// MarkRead marks the session's unread mail as read, up to the message with this id. A reader that
// first reads without marking loses nothing if it cannot show what it got.
func (s *Session) MarkRead(through string) error {
	seq, _, err := position(through)
	if err != nil {
		return err
	}
	return s.store.write(func(t *tx) error {
		t.touched[s.key] = true
		return t.Exec("UPDATE messages SET shown = 1, read_at = ? WHERE recipient = ? AND read_at = 0 AND seq <= ?", t.now, s.key, seq)
	})
}

// StepIn answers an open ask that was put to another peer, under the session's own name.
// The ask is closed, and stays unread if it was.
func (s *Session) StepIn(id, text string) (Receipt, error) {
	draft := Draft{Text: text}
	if err := draft.check(); err != nil {
		return Receipt{}, err
	}
	var receipts []Receipt
	err := s.store.write(func(t *tx) error {
		ask, err := t.anyMessage(s.scope, id)
		switch {
		case err != nil:
			return err
		case !ask.Open || !ask.ExpectsReply || ask.Kind == Task:
			return refuse("%s is not an open question; it may just have been answered", ask.ID)
		case ask.To.Host == host.Broker:
			return refuse("%q is a peer of the broker, and must answer for itself", ask.To.Name)
		}
		asker, err := t.peer(ask.From.key)
		if err != nil {
			return err
		}
		reply := draft.message()
		reply.ReplyTo, reply.Thread, reply.Team = ask.ID, cmp.Or(ask.Thread, ask.ID), ask.Team
		t.touched[ask.To.key] = true
		receipts, err = s.post(t, reply, asker)
		return cmp.Or(err, t.Exec("UPDATE messages SET open = 0 WHERE seq = ?", ask.seq))
	})
	if err != nil {
		return Receipt{}, err
	}
	return receipts[0], nil
}
