package intercom

import (
	"crypto/sha256"
	"fmt"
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

// JoinShell joins as the lasting address of a person or script, which stays offline until GoOnline.
// Its id is never the bare name, which would outrank an agent that is given that name later.
func (s *Store) JoinShell(name, scope, cwd string) (*Session, error) {
	if name == "" || name != oneLine(name, maxShellName) || name[0] == '@' {
		return nil, refuse("the name %.80q must be one line of 1 to %d characters, and not start with @", name, maxShellName)
	}
	who := Identity{ID: shellID(name, scope), Name: name, Scope: scope, Role: Shell, Cwd: cwd}
	known, err := read(s, func(t *tx) (Peer, error) { return t.shellAddress(who) })
	if err != nil {
		return nil, err
	}
	prefix, _, dashed := strings.Cut(fold(name), "-")
	if kind := host.Kind(prefix); dashed && (Role(prefix) == Job || hosts.Of(kind).Traits().Kind == kind) {
		return nil, ChooseOtherName.refuse("%q starts as only an agent's or a job's name does", name)
	}
	if known.ID != "" {
		who.ID, who.Name = known.ID, known.Name
	}
	if known.Cwd != cwd || time.Since(time.UnixMilli(known.ActiveAt)).Abs() >= shellRefresh {
		online, err := s.register(who)
		if err != nil {
			return nil, err
		}
		online.Close()
		known.key, known.box = online.key, online.box
	}
	session := &Session{store: s, key: known.key, box: known.box, scope: scope, role: Shell}
	session.connect()
	return session, nil
}

// GoOnline takes a shell address online until Close. It is for a command that waits for mail.
func (s *Session) GoOnline() error {
	self, err := s.Self()
	if err != nil {
		return err
	}
	online, err := s.store.register(Identity{ID: self.ID, Name: self.Name, Scope: self.Scope, Role: Shell, Cwd: self.Cwd})
	if err != nil {
		return err
	}
	s.alive = online.alive
	return nil
}

func shellID(name, scope string) string {
	id := fmt.Sprintf("%s-%s", Shell, fold(name))
	if scope != "" {
		id += fmt.Sprintf("-%.3x", sha256.Sum256([]byte(scope)))
	}
	return id
}

// shellAddress finds the shell address that who means, by its name or its id, or returns the zero Peer for a new one.
// It refuses a name that could pass for another peer's.
func (t *tx) shellAddress(who Identity) (Peer, error) {
	namesakes, err := t.fewPeers(`WHERE id IN (?1, ?2) OR key = (SELECT peer FROM former_ids WHERE id = ?1)
		OR (name_fold = ?3 OR given_fold = ?3) AND scope = ?4`, who.Name, who.ID, fold(who.Name), who.Scope)
	if err != nil {
		return Peer{}, err
	}
	var known Peer
	var others []Peer
	for _, peer := range namesakes {
		switch {
		case peer.Role != Shell || peer.Remote():
			others = append(others, peer)
		case peer.ID == who.Name && peer.Scope == who.Scope:
			return peer, nil
		case peer.ID == who.ID:
			known = peer
		}
	}
	for _, peer := range others {
		if known.ID == "" {
			return Peer{}, ChooseOtherName.refuse("%q is the name of a %s peer", who.Name, peer.Label())
		}
		if peer.alive() {
			reason := fmt.Sprintf("%q is now the name of a %s peer", known.Name, peer.Label())
			return Peer{}, &Refusal{Reason: reason, Remedy: UseShellID, Subject: known.ID}
		}
	}
	return known, nil
}
