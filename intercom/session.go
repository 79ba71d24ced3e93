package intercom

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
)

// The limits on what a peer says of itself, in characters. A longer name is shortened.
const (
	MaxID      = 256
	MaxName    = 256
	MaxSummary = 512
)

// Identity is who a session joins as.
type Identity struct {
	ID string
	// Name defaults to ID. It keeps resolving after a Rename.
	Name  string
	Scope string
	// Role defaults to Agent, and only an agent has a Host.
	Role       Role
	Host       host.Kind
	Cwd, Model string
	// Seat is the key of the host session's seat, if there is one.
	Seat string
	// Mirror is an absolute path that replaces the default.
	Mirror string
}

// Session is a peer while this process is it. It is safe for concurrent use.
type Session struct {
	store  *Store
	key    int64
	box    presence.Box
	scope  string
	role   Role
	alive  io.Closer
	closed atomic.Bool
	given  givenLog
	// claimed means that the session has claimed a file at some time.
	claimed atomic.Bool

	mu        sync.Mutex
	listeners int
}

// Join makes this process the peer who.ID, with all the mail that it already has, until Close or
// death. If a live session has that id, the error is an *InUseError. Shell commands may share one.
func (s *Store) Join(who Identity) (*Session, error) {
	session, err := s.register(who)
	if err != nil {
		return nil, err
	}
	session.connect()
	return session, nil
}

// register is Join without the transports.
func (s *Store) register(who Identity) (*Session, error) {
	if err := checkID(who.ID); err != nil {
		return nil, err
	}
	who.Role = cmp.Or(who.Role, Agent)
	session := &Session{store: s, scope: who.Scope, role: who.Role}
	err := s.write(func(t *tx) error {
		peer, err := t.enrol(who.ID)
		if err != nil {
			return err
		}
		known := peer.Name != ""
		if known && (peer.Machine != "" || (peer.Role == Shell) != (who.Role == Shell)) {
			return refuse("%q is the address of a %s peer; choose another", who.ID, peer.Label())
		}
		session.key, session.box = peer.key, peer.box
		session.alive, err = peer.box.Alive().Take()
		switch {
		case errors.Is(err, presence.ErrHeld) && who.Role == Shell:
			return nil
		case errors.Is(err, presence.ErrHeld):
			return &InUseError{ID: who.ID, PID: peer.PID, Seat: peer.seat}
		case err != nil:
			return err
		}
		return t.startSession(peer, who)
	})
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// startSession records that this process is the peer from now on, and has been told nothing yet.
func (t *tx) startSession(peer Peer, who Identity) error {
	t.touched[peer.key] = true
	if err := peer.box.Notice().Update(func(n *presence.Notice) { *n = presence.Notice{} }); err != nil {
		return err
	}
	if err := peer.box.Mark().Update(func(m *presence.Mark) { m.Listening = false }); err != nil {
		return err
	}
	if err := t.resumeWork(peer); err != nil {
		return err
	}
	if err := t.forgetGone(peer.key); err != nil {
		return err
	}
	name := cmp.Or(oneLine(who.Name, MaxName), who.ID)
	if err := t.joinTree(peer, who, name); err != nil {
		return err
	}
	return t.Exec(`UPDATE peers SET scope = ?2, name = ?3, name_fold = ?4, given_fold = ?4, role = ?5, host = ?6, cwd = ?7, model = ?8,
		version = ?9, seat = ?10, mirror = ?11, pid = ?12, started_at = ?13, active_at = ?13,
		summary = '', joined = 1, transport = '', remote_id = '', chain = 0, successor = NULL WHERE key = ?1`,
		peer.key, who.Scope, name, fold(name), who.Role, who.Host, who.Cwd, oneLine(who.Model, MaxName),
		version.Number, who.Seat, who.Mirror, os.Getpid(), t.now)
}

func checkID(id string) error {
	if id == "" || id != oneLine(id, MaxID) || id[0] == '@' {
		return refuse("the id %.60q must be one line of 1 to %d characters, and not start with @", id, MaxID)
	}
	return nil
}

// enrol finds or makes the peer with this id. A former id becomes a peer again, and takes along
// the unread mail that was addressed to it.
func (t *tx) enrol(id string) (Peer, error) {
	holder, err := t.peerByID(id)
	if err == nil && holder.ID == id {
		return holder, nil
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return Peer{}, err
	}
	// The suffix keeps the files of an earlier database from passing for this peer's.
	box := presence.FolderName(id) + "." + strings.ToLower(rand.Text()[:6])
	if err := t.Exec("INSERT INTO peers (id, box) VALUES (?, ?)", id, box); err != nil {
		return Peer{}, err
	}
	peer, err := t.peerByID(id)
	if err != nil || holder.key == 0 {
		return peer, err
	}
	t.touched[holder.key] = true
	return peer, t.Exec(`DELETE FROM former_ids WHERE id = ?3;
		UPDATE messages SET recipient = ?1 WHERE recipient = ?2 AND read_at = 0 AND NOT shown AND via = ?3;
		`+recountUnread+`;
		`+reindex+`recipient = ?1`, peer.key, holder.key, id)
}

// setID gives peer a new id, and keeps the present one as a former id.
func (t *tx) setID(peer Peer, id string) error {
	return t.Exec(`INSERT OR REPLACE INTO former_ids VALUES (?2, ?1);
		DELETE FROM former_ids WHERE id = ?3;
		UPDATE peers SET id = ?3 WHERE key = ?1`, peer.key, peer.ID, id)
}

// Readdress moves the session to a new id, with its mail, and the old id keeps working.
// It is false, and does nothing, if the new id is another peer's.
func (s *Session) Readdress(id string) (moved bool, err error) {
	if err := checkID(id); err != nil {
		return false, err
	}
	return written(s.store, func(t *tx) (bool, error) {
		holder, err := t.peerByID(id)
		if err == nil && holder.key != s.key {
			return false, nil
		}
		self, err := t.peer(s.key)
		if err != nil {
			return false, err
		}
		if err := t.setID(self, id); err != nil {
			return false, err
		}
		return true, s.renameInTree(t)
	})
}

// Rename changes the name that others see.
func (s *Session) Rename(name string) error {
	name = oneLine(name, MaxName)
	if name == "" {
		return nil
	}
	return s.store.write(func(t *tx) error {
		if err := t.Exec("UPDATE peers SET name = ?, name_fold = ? WHERE key = ?", name, fold(name), s.key); err != nil {
			return err
		}
		return s.renameInTree(t)
	})
}

// SetSummary says what the session is doing, and returns that as others will see it.
func (s *Session) SetSummary(summary string) (string, error) {
	if length := utf8.RuneCountInString(summary); length > MaxSummary {
		return "", refuse("the summary has %d characters and the limit is %d; shorten it", length, MaxSummary)
	}
	summary = oneLine(summary, MaxSummary)
	if summary == "" {
		return "", refuse("summary must not be blank")
	}
	return summary, s.store.write(func(t *tx) error {
		return t.Exec("UPDATE peers SET summary = ?, active_at = ? WHERE key = ?", summary, t.now, s.key)
	})
}

// Self is the session as others see it.
func (s *Session) Self() (Peer, error) {
	self, err := read(s.store, func(t *tx) (Peer, error) { return t.peer(s.key) })
	if err == nil {
		self.probe()
	}
	return self, err
}

// Store is the store that the session joined.
func (s *Session) Store() *Store { return s.store }

// Box is the folder of the session's mirror and marks.
func (s *Session) Box() presence.Box { return s.box }

// Close takes the peer offline, and ends its waits and its links. Its mail stays.
func (s *Session) Close() {
	s.closed.Store(true)
	for _, link := range s.store.links.remove(s) {
		link.Close()
	}
	if s.alive != nil {
		_ = s.alive.Close()
		s.store.root.SignalChange()
	}
}
