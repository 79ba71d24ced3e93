package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	minPrefix      = 4
	maxSuggestions = 5
)

// Resolve finds the peer that an address means: an exact id in any scope; else, within this
// scope, a name in any letter case; else the start of an id on this machine. Online peers go before offline ones.
// It refuses a peer that this session could not write to.
func (s *Session) Resolve(address string) (Peer, error) {
	return read(s.store, func(t *tx) (Peer, error) {
		peer, err := s.recipient(t, address)
		if err != nil {
			return Peer{}, err
		}
		return peer, s.checkLink(peer, Message{})
	})
}

// recipient is the peer that gets the mail for an address.
func (s *Session) recipient(t *tx, address string) (Peer, error) {
	peer, err := s.resolve(t, address)
	if err != nil {
		return Peer{}, err
	}
	return t.successorOf(peer)
}

func (s *Session) resolve(t *tx, address string) (Peer, error) {
	address = strings.TrimSpace(address)
	if address == "" {
		return Peer{}, refuse("say who it is for: a peer's name or id, or @team")
	}
	found, err := t.withID(s.scope, address)
	if err == nil && len(found) == 0 {
		found, err = t.named(s.scope, address)
	}
	if err == nil && len(found) == 0 {
		if local := t.store.withoutOwnMachine(address); local != address {
			return s.resolve(t, local)
		}
	}
	if err == nil && len(found) == 0 && utf8.RuneCountInString(address) >= minPrefix {
		// All the ids of one host or role start with its name, so that alone means nobody.
		found, err = t.peers(`WHERE id > ?1 AND id < ?1 || char(0x10ffff) AND scope = ?2 AND +machine = ''
			AND instr(iif(host = '', role, host) || '-', ?1) != 1`, address, s.scope)
	}
	if err != nil {
		return Peer{}, err
	}
	if len(found) > 1 {
		if online, _ := splitByPresence(found); len(online) > 0 {
			found = online
		}
	}
	switch len(found) {
	case 0:
		return Peer{}, s.unknown(t, address)
	case 1:
		return found[0], nil
	}
	slices.SortFunc(found, latestFirst)
	return Peer{}, refuse("%.80q matches %d peers; use an id: %s", address, len(found), candidates(found))
}

// withID finds the peer with this id. Anybody may choose an id on a broker, so such an id ranks no higher than
// the name of a local peer. Followed by @ and the transport's name, it means the broker's peer alone.
func (t *tx) withID(scope, id string) ([]Peer, error) {
	peer, err := t.peerByID(id)
	if errors.Is(err, sql.ErrNoRows) {
		bare, transport := splitAddress(id)
		if transport == "" {
			return nil, nil
		}
		return t.fewPeers("WHERE id = ? AND transport = ? AND machine = ''", bare, transport)
	}
	if err != nil || !peer.onBroker() {
		return []Peer{peer}, err
	}
	namesakes, err := t.named(scope, id)
	return append(slices.DeleteFunc(namesakes, func(p Peer) bool { return p.onBroker() }), peer), err
}

// splitAddress cuts name@place at its last @. Without one, place is empty.
func splitAddress(address string) (name, place string) {
	if at := strings.LastIndex(address, "@"); at >= 0 {
		return address[:at], address[at+1:]
	}
	return address, ""
}

func (t *tx) named(scope, name string) ([]Peer, error) {
	return t.fewPeers("WHERE (name_fold = ?1 OR given_fold = ?1) AND ?1 != '' AND scope = ?2", fold(name), scope)
}

// unknown refuses an address that means nobody, and says what it may have been meant for.
func (s *Session) unknown(t *tx, address string) error {
	const nobody = "no peer is called %.80q"
	if teams, _ := t.teamNames(); slices.Contains(teams, address) { // If the store is failing, the next query says so.
		return refuse(nobody+"; the team with that name has the address @%[1]s", address)
	}
	if strings.Contains(address, ",") {
		return refuse(nobody+"; an address is one peer, so give each by itself or write to a team", address)
	}
	known, err := t.peers("WHERE scope = ? AND name_fold != '' AND key != ? ORDER BY joined DESC, active_at DESC LIMIT 1000", s.scope, s.key)
	if err != nil {
		return err
	}
	known = slices.DeleteFunc(known, func(p Peer) bool { return p.Role == Job && !p.alive() }) // It would never read the mail.
	name, place := splitAddress(address)
	isThere := func(p Peer) bool { return strings.EqualFold(cmp.Or(p.Machine, p.Transport), place) }
	if name != "" && place != "" && !slices.ContainsFunc(known, isThere) {
		if s.store.Machine() == "" {
			return refuse(nobody+", and this machine is linked to no other", address)
		}
		return refuse(nobody+", and no linked machine called %.64q has a peer in your scope", address, place)
	}
	wanted := fold(oneLine(address, 64))
	distances := map[int64]int{}
	for _, peer := range known {
		distances[peer.key] = min(distance(wanted, fold(peer.Name)), distance(wanted, fold(peer.ID)))
	}
	near := slices.DeleteFunc(slices.Clone(known), func(p Peer) bool { return distances[p.key] > len(wanted)/3 })
	slices.SortStableFunc(near, func(a, b Peer) int { return cmp.Compare(distances[a.key], distances[b.key]) })
	switch {
	case len(near) > 0:
		return refuse(nobody+"; the nearest are %s", address, candidates(near))
	case len(known) > 0:
		return refuse(nobody+" or anything like it; the latest active are %s", address, candidates(known))
	}
	return refuse(nobody+"; you are the only one so far", address)
}

func candidates(peers []Peer) string {
	var names []string
	for _, peer := range peers[:min(len(peers), maxSuggestions)] {
		id := peer.ID
		if peer.onBroker() {
			id = strings.TrimSuffix(id, "@"+peer.Transport) + "@" + peer.Transport
		}
		if !peer.alive() {
			id += ", offline"
		}
		names = append(names, fmt.Sprintf("%q (id %s)", peer.Name, id))
	}
	return strings.Join(names, ", ")
}

// distance is the fewest edits that make wanted a part of name, so that half a name is near too.
func distance(wanted, name string) int {
	letters := []rune(name)
	row := make([]int, len(letters)+1)
	for _, want := range wanted {
		diagonal := row[0]
		row[0]++
		for i, have := range letters {
			if want != have {
				diagonal++
			}
			diagonal, row[i+1] = row[i+1], min(diagonal, row[i]+1, row[i+1]+1)
		}
	}
	return slices.Min(row)
}
