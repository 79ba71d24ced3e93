package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"agent-intercom/internal/host"
)

const (
	minPrefix      = 4
	maxSuggestions = 5
)

// Resolve finds the peer that an address means: an exact id in any scope; else, within this
// scope, a name in any letter case; else an id's prefix. Online peers go before offline ones.
// It refuses a peer that this session could not write to.
func (s *Session) Resolve(address string) (Peer, error) {
	peer, err := read(s.store, func(t *tx) (Peer, error) { return t.resolve(s.scope, address) })
	return peer, cmp.Or(err, s.checkReach(peer))
}

func (t *tx) resolve(scope, address string) (Peer, error) {
	if address = strings.TrimSpace(address); address == "" {
		return Peer{}, refuse("say who it is for: a peer's name or id, or @team")
	}
	found, err := t.withID(scope, address)
	if err == nil && len(found) == 0 {
		found, err = t.named(scope, address)
	}
	if err == nil && len(found) == 0 && utf8.RuneCountInString(address) >= minPrefix {
		// What all the ids of one host start with names nobody.
		found, err = t.peers("WHERE id > ?1 AND id < ?1 || char(0x10ffff) AND scope = ?2 AND instr(host || '-', ?1) != 1", address, scope)
	}
	if err != nil {
		return Peer{}, err
	}
	if len(found) > 1 {
		if online := slices.DeleteFunc(slices.Clone(found), func(p Peer) bool { return !p.alive() }); len(online) > 0 {
			found = online
		}
	}
	switch len(found) {
	case 0:
		return Peer{}, t.unknown(scope, address)
	case 1:
		return found[0], nil
	}
	slices.SortFunc(found, func(a, b Peer) int { return cmp.Compare(b.ActiveAt, a.ActiveAt) })
	return Peer{}, refuse("%.80q matches %d peers; use an id: %s", address, len(found), candidates(found))
}

// withID finds the peer with this id. Anybody may choose an id at a broker, so a foreign peer's ranks no higher than
// a name of ours; with aliasSuffix it means that peer alone.
func (t *tx) withID(scope, id string) ([]Peer, error) {
	peer, err := t.peerByID(id)
	switch bare, isAlias := strings.CutSuffix(id, aliasSuffix); {
	case errors.Is(err, sql.ErrNoRows) && isAlias:
		return t.peers("WHERE id = ? AND host = ?", bare, host.Broker)
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil || peer.Host != host.Broker:
		return []Peer{peer}, err
	}
	namesakes, err := t.named(scope, id)
	return append(slices.DeleteFunc(namesakes, func(p Peer) bool { return p.Host == host.Broker }), peer), err
}

func (t *tx) named(scope, name string) ([]Peer, error) {
	return t.peers("WHERE (name_fold = ?1 OR given_fold = ?1) AND scope = ?2", fold(name), scope)
}

func (t *tx) unknown(scope, address string) error {
	known, err := t.peers("WHERE scope = ? ORDER BY joined DESC, active_at DESC LIMIT 1000", scope)
	if err != nil {
		return err
	}
	wanted := fold(oneLine(address, 64))
	distances := map[int64]int{}
	for _, peer := range known {
		distances[peer.key] = min(distance(wanted, fold(peer.Name)), distance(wanted, fold(peer.ID)))
	}
	slices.SortStableFunc(known, func(a, b Peer) int { return cmp.Compare(distances[a.key], distances[b.key]) })
	return refuse("no peer is called %.80q; the nearest are %s", address, candidates(known))
}

func candidates(peers []Peer) string {
	var names []string
	for _, peer := range peers[:min(len(peers), maxSuggestions)] {
		id := peer.ID
		if peer.Host == host.Broker {
			id = strings.TrimSuffix(id, aliasSuffix) + aliasSuffix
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
