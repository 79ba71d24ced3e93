package intercom

import (
	"fmt"
	"os"
	"slices"

	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/excerpt"
)

// Claims are kept by package tree and not in the database, since they end with their session
// and every hook reads them.

// Tree is what the state folder knows about working trees.
func (s *Store) Tree() tree.State { return tree.Open(s.root) }

func (s *Session) inTree() tree.Session { return s.store.Tree().Session(s.box) }

// joinTree tells the hooks of other sessions who this one is. A shell command edits and claims nothing.
func (t *tx) joinTree(peer Peer, who Identity, name string) error {
	if who.Role == Shell {
		return nil
	}
	return t.store.Tree().Session(peer.box).Join(tree.Identity{ID: who.ID, Name: name, Scope: who.Scope, PID: os.Getpid()})
}

// renameInTree tells the hooks of other sessions of a new id or name.
func (s *Session) renameInTree(t *tx) error {
	self, err := t.peer(s.key)
	if err != nil {
		return err
	}
	return s.inTree().Identify(tree.Identity{ID: self.ID, Name: self.Name, Scope: self.Scope, PID: self.PID})
}

// Claim reserves paths, which may be relative to dir. See tree.Session.Claim.
func (s *Session) Claim(dir string, paths []string, note string) error {
	s.claimed.Store(true)
	return s.inTree().Claim(dir, paths, oneLine(note, len(note)))
}

// Release ends the session's claims within paths or, given no paths, all of them.
func (s *Session) Release(dir string, paths []string) ([]tree.Claim, error) {
	return s.inTree().Release(dir, paths)
}

// KeepClaims counts as a sign of life, for a session whose host has no hooks to give one.
func (s *Session) KeepClaims() {
	if s.claimed.Load() {
		s.store.LogFault("renewing claims", s.inTree().KeepClaims())
	}
}

// OwnClaims lists the session's claims, the oldest first.
func (s *Session) OwnClaims() ([]tree.Claim, error) { return s.inTree().Claims() }

// Claims lists the claims of the session's scope, the oldest first.
func (s *Session) Claims() ([]tree.Claim, error) {
	claims, err := s.store.Tree().Claims()
	return slices.DeleteFunc(claims, func(c tree.Claim) bool { return c.Holder.Scope != s.scope }), err
}

// BreakClaims ends the claims in the session's scope that overlap paths and that a peer holds, and tells their holders.
// Either condition may be left empty.
func (s *Session) BreakClaims(dir string, paths []string, holder string) ([]tree.Claim, error) {
	broken, err := s.store.Tree().Break(dir, paths, func(who tree.Identity) bool {
		return who.Scope == s.scope && (holder == "" || who.ID == holder || fold(who.Name) == fold(holder))
	})
	if err != nil {
		return nil, err
	}
	return broken, s.tellHolders(broken)
}

// BreakClaim ends one of the claims that Claims gave, if it still holds, and tells its holder.
func (s *Session) BreakClaim(claim tree.Claim) error {
	broken, err := s.store.Tree().BreakClaim(claim)
	if err != nil {
		return err
	}
	return s.tellHolders(broken)
}

// tellHolders sends each holder of a broken claim one notice. An idle one is not woken, since it is editing nothing.
func (s *Session) tellHolders(broken []tree.Claim) error {
	patterns := map[string][]string{}
	for _, claim := range broken {
		patterns[claim.Holder.ID] = append(patterns[claim.Holder.ID], claim.Pattern)
	}
	for id, lost := range patterns {
		err := s.store.write(func(t *tx) error {
			holder, err := t.peerByID(id)
			if err != nil {
				return err
			}
			holder.probe()
			text := "I broke your claim on " + excerpt.List(lost) + ". Others may now edit there. No reply is needed."
			_, err = s.post(t, Message{Kind: Notice, Status: ClaimBroken, Text: text, Quiet: holder.Activity == presence.Idle}, holder, nil)
			return err
		})
		if err != nil {
			return fmt.Errorf("the claims have ended, but %s could not be told: %w", id, err)
		}
	}
	return nil
}
