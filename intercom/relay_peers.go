package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"unicode"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

func (r *Relay) checkMachine(machine string) error {
	if !isMachineName(machine) || machine == r.machine {
		return refuse("%.80q cannot be the name of another machine", machine)
	}
	return nil
}

func isMachineName(name string) bool { return name != "" && name == word(name) }

// word is text as one short word of letters, digits, dots, dashes and underscores.
func word(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r)) {
			return r
		}
		return -1
	}, text[:min(len(text), maxWord)])
}

func (t *tx) countPeersOf(machine string) (int, error) {
	return value[int](t, "SELECT count(*) FROM peers WHERE remote_id != '' AND machine = ?", machine)
}

func (t *tx) remotePeer(machine, key string) (Peer, error) {
	return first(t.peers("WHERE machine = ? AND remote_id != '' AND remote_id = ?", machine, key))
}

// savePeer stores a peer of another machine. Its id and names end in @machine, so it cannot pass for a local one.
func (r *Relay) savePeer(t *tx, machine string, p RemotePeer) (Peer, error) {
	if checkID(p.Key) != nil || checkID(p.ID) != nil || !slices.Contains([]Role{Agent, Shell, Job}, p.Role) {
		return Peer{}, refuse("the peer %.60q is not well formed", p.ID)
	}
	suffix := "@" + machine
	peer, err := t.enrolRemote(machine, p.Key, p.ID+suffix)
	if err != nil {
		return Peer{}, err
	}
	name := cmp.Or(oneLine(p.Name, MaxName), p.ID) + suffix
	given := name
	if p.GivenName != "" {
		given = oneLine(p.GivenName, MaxName) + suffix
	}
	reach := presence.Reach{Activity: word(p.Activity), Blocked: host.Dialog(oneLine(string(p.Blocked), maxWord)),
		Route: presence.Route(word(string(p.Route))), Obstacle: oneLine(p.Obstacle, MaxSummary)}
	err = t.Exec(`UPDATE peers SET transport = ?2, machine = ?3, remote_id = ?4, name = ?5, name_fold = ?6, given_fold = ?7, role = ?8, host = ?9,
		scope = ?10, cwd = ?11, model = ?12, summary = ?13, started_at = ?14, reach = ?15, joined = ?16, successor = NULL,
		active_at = iif(?16 OR NOT active_at, ?17, active_at) WHERE key = ?1`,
		peer.key, r.transport, machine, p.Key, name, fold(name), fold(given), p.Role, word(string(p.Host)),
		oneLine(p.Scope, MaxID), oneLine(p.Cwd, maxCwd), oneLine(p.Model, MaxName), oneLine(p.Summary, MaxSummary),
		p.StartedAt, jsonText(reach), p.Online, t.now)
	if err != nil {
		return Peer{}, err
	}
	for _, key := range p.Succeeds[:min(len(p.Succeeds), maxSucceeded)] {
		if err := t.followSuccession(machine, key, peer); err != nil {
			return Peer{}, err
		}
	}
	return t.peer(peer.key)
}

// enrolRemote finds or makes the peer with this key on a machine, and gives it this id.
func (t *tx) enrolRemote(machine, key, id string) (Peer, error) {
	holder, err := t.peerByID(id)
	if err == nil && holder.Machine != machine { // A former id counts too, since its mail would go with it.
		return Peer{}, refuse("the id %q belongs to another peer", id)
	}
	taken := err == nil && holder.ID == id
	peer, err := t.remotePeer(machine, key)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return t.enrol(id) // If the id is taken, that machine has begun a new store, and this is the same peer under a new key.
	case err != nil || taken:
		return peer, err
	}
	return peer, t.setID(peer, id)
}

// followSuccession does here what takeOver did on another machine: heir gets the open work and the teams of the peer with this key.
func (t *tx) followSuccession(machine, key string, heir Peer) error {
	old, err := t.remotePeer(machine, key)
	if errors.Is(err, sql.ErrNoRows) || err == nil && (old.successor == heir.key || old.key == heir.key) {
		return nil
	}
	if err != nil {
		return err
	}
	return t.Exec(`UPDATE messages SET recipient = ?2 WHERE recipient = ?1 AND open;
		UPDATE messages SET sender = ?2 WHERE sender = ?1 AND open;
		`+recountUnread+`;
		`+passOnTeams, old.key, heir.key)
}

// forgetPeers takes the peers that a subquery selects offline and out of all teams, and drops their machines' teams.
func (t *tx) forgetPeers(there string, args ...any) error {
	err := t.Exec(`DELETE FROM teams WHERE substr(name, instr(name, '@')) IN (SELECT '@' || machine FROM peers WHERE key IN `+there+`);
		UPDATE arrivals SET report = 0 WHERE report AND machine IN (SELECT machine FROM peers WHERE key IN `+there+`);
		INSERT OR IGNORE INTO absent_machines SELECT DISTINCT machine FROM peers WHERE key IN `+there+`;
		UPDATE peers SET joined = 0, name_fold = '', given_fold = '', reach = '' WHERE key IN `+there, args...)
	if err != nil {
		return err
	}
	type membership struct {
		team string
		peer int64
	}
	memberships, err := rows(t, func(m *membership) []any { return fields(&m.team, &m.peer) }, "SELECT team, peer FROM members WHERE peer IN "+there, args...)
	for _, m := range memberships {
		if err := t.changeMembership(m.team, m.peer, leftTeam); err != nil {
			return err
		}
	}
	return err
}
