package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// The limits on what one machine can make another store.
const (
	MaxRosterPeers = 256
	MaxRosterTeams = 64
	// maxMachinePeers also counts those that rosters named in the past, until they are pruned.
	maxMachinePeers = 20_000
	maxWord         = 64
)

// rosterMemory is how long an offline agent stays in the roster, where it can be found by name.
const rosterMemory = 7 * 24 * time.Hour

// Roster is what a machine tells the others of itself. It holds no count or time that mail would change.
type Roster struct {
	Peers []RemotePeer `json:"peers"`
	Teams []RemoteTeam `json:"teams,omitempty"`
}

// RemotePeer is a peer as its machine describes it to the others.
type RemotePeer struct {
	// Key names the peer for good, whereas its ID may change.
	Key  string `json:"key"`
	ID   string `json:"id"`
	Name string `json:"name"`
	// GivenName is the name that it joined with, if a title has replaced that.
	GivenName string    `json:"givenName,omitempty"`
	Role      Role      `json:"role"`
	Host      host.Kind `json:"host,omitempty"`
	Scope     string    `json:"scope,omitempty"`
	Cwd       string    `json:"cwd,omitempty"`
	Model     string    `json:"model,omitempty"`
	Summary   string    `json:"summary,omitempty"`
	StartedAt int64     `json:"startedAt,omitempty"`
	Online    bool      `json:"online,omitempty"`
	// These four are those of its presence.Reach.
	Blocked  host.Dialog    `json:"blocked,omitempty"`
	Activity string         `json:"activity,omitempty"`
	Route    presence.Route `json:"route,omitempty"`
	Obstacle string         `json:"obstacle,omitempty"`
	// Succeeds has the keys of the peers whose name it has taken over.
	Succeeds []string `json:"succeeds,omitempty"`

	// Box and Seat are the folders in which a local peer's state changes. Seat may be empty.
	Box  presence.Box  `json:"-"`
	Seat presence.Seat `json:"-"`
}

func (p *Peer) remoteKey() string { return filepath.Base(string(p.box)) }

func describe(p Peer) RemotePeer {
	described := RemotePeer{Key: p.remoteKey(), ID: p.ID, Name: p.Name, Role: p.Role, Host: p.Host, Scope: p.Scope,
		Cwd: p.Cwd, Model: p.Model, Summary: p.Summary, StartedAt: p.StartedAt, Online: p.Online,
		Activity: p.Activity, Blocked: p.Blocked, Route: p.Route, Obstacle: p.Obstacle, Box: p.box, Seat: p.seat}
	if p.givenName != fold(p.Name) {
		described.GivenName = p.givenName
	}
	return described
}

// Local is this machine's roster: the online peers, then the shell addresses, team members and recent agents that are offline.
func (r *Relay) Local() (Roster, error) {
	return read(r.store, func(t *tx) (Roster, error) {
		peers, err := t.peers(`WHERE transport = '' AND name_fold != ''
			AND (joined OR role = 'shell' OR active_at > ? OR key IN (SELECT peer FROM members)) ORDER BY key DESC`, t.now-rosterMemory.Milliseconds())
		if err != nil {
			return Roster{}, err
		}
		online, offline := splitByPresence(peers)
		offline = slices.DeleteFunc(offline, func(p Peer) bool { return p.Role == Job })
		slices.SortStableFunc(offline, func(a, b Peer) int { return cmp.Compare(b.Role, a.Role) }) // Shell addresses go first.
		peers = slices.Concat(online, offline)
		roster := Roster{Peers: []RemotePeer{}}
		for _, peer := range peers[:min(len(peers), MaxRosterPeers)] {
			described := describe(peer)
			described.Succeeds, err = column[string](t, "SELECT box FROM peers WHERE successor = ? ORDER BY key DESC LIMIT 8", peer.key)
			if err != nil {
				return Roster{}, err
			}
			roster.Peers = append(roster.Peers, described)
		}
		roster.Teams, err = r.localTeams(t)
		return roster, err
	})
}

// SetRoster stores what a machine says of itself, and whether it can be reached now. A peer that it no longer names
// is offline, and is found only by its id. One that is not well formed is left out.
func (r *Relay) SetRoster(machine string, roster Roster, reachable bool) error {
	if err := r.checkMachine(machine); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.teams[machine] = roster.Teams[:min(len(roster.Teams), MaxRosterTeams)]
	return r.store.write(func(t *tx) error {
		const ofMachine = " WHERE remote_id != '' AND machine = ?1"
		known, err := value[int](t, "SELECT count(*) FROM peers"+ofMachine, machine)
		if err != nil {
			return err
		}
		err = t.Exec(`DELETE FROM absent_machines WHERE name = ?1;
			INSERT INTO absent_machines SELECT ?1 WHERE NOT ?2;
			UPDATE peers SET joined = 0, name_fold = '', given_fold = ''`+ofMachine+" AND name_fold != ''", machine, reachable)
		if err != nil {
			return err
		}
		changed := []string{machine}
		for _, described := range roster.Peers[:min(len(roster.Peers), MaxRosterPeers)] {
			if _, err := t.remotePeer(machine, described.Key); errors.Is(err, sql.ErrNoRows) {
				if known >= maxMachinePeers {
					continue
				}
				changed = slices.Collect(maps.Keys(r.teams)) // Any machine's team may have named the new peer.
			}
			_, err := r.savePeer(t, machine, described)
			if _, refused := errors.AsType[*Refusal](err); err != nil && !refused {
				return err
			}
		}
		for _, keeper := range changed {
			if err := r.saveTeams(t, keeper); err != nil {
				return err
			}
		}
		return nil
	})
}

// SetReachable records which machines can be reached. The peers of the others have not gone: mail to them waits,
// and so does an ask.
func (r *Relay) SetReachable(machines []string) error {
	return r.store.write(func(t *tx) error {
		return t.Exec(`INSERT OR IGNORE INTO absent_machines SELECT DISTINCT machine FROM peers WHERE remote_id != '' AND machine != '' AND transport = ?1;
			DELETE FROM absent_machines WHERE name IN (SELECT value FROM json_each(?2))`, r.transport, jsonText(machines))
	})
}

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
	for _, key := range p.Succeeds[:min(len(p.Succeeds), 8)] {
		if err := t.followSuccession(machine, key, peer); err != nil {
			return Peer{}, err
		}
	}
	return t.peer(peer.key)
}

// enrolRemote finds or makes the peer with this key on a machine, and gives it this id.
func (t *tx) enrolRemote(machine, key, id string) (Peer, error) {
	holder, err := t.peerByID(id)
	taken := err == nil && holder.ID == id
	if taken && holder.Machine != machine {
		return Peer{}, refuse("the id %q belongs to another peer", id)
	}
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
