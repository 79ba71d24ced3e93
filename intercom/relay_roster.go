package intercom

import (
	"database/sql"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// The limits on what one machine can make another store.
const (
	MaxRosterPeers = 256
	MaxRosterTeams = 64
	// maxMachinePeers also counts those that rosters named in the past, until they are pruned.
	maxMachinePeers = 20_000
	// maxSucceeded is how many of the peers whose name it has taken over a roster gives for a peer.
	maxSucceeded = 8
	maxWord      = 64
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
	roster := Roster{Peers: []RemotePeer{}}
	var succeeded map[int64][]string
	peers, err := read(r.store, func(t *tx) (peers []Peer, err error) {
		if roster.Teams, err = r.localTeams(t); err != nil {
			return nil, err
		}
		if succeeded, err = t.succeededPeers(); err != nil {
			return nil, err
		}
		return t.peers(`WHERE transport = '' AND name_fold != ''
			AND (joined OR role = 'shell' OR active_at > ? OR key IN (SELECT peer FROM members)) ORDER BY key DESC`, t.now-rosterMemory.Milliseconds())
	})
	if err != nil {
		return Roster{}, err
	}
	var online, shells, agents []Peer
	for _, peer := range peers {
		if peer.joined { // A probe reads files, so it is done without the database, for which mail may be waiting.
			peer.probe()
		}
		switch {
		case peer.Online:
			online = append(online, peer)
		case peer.Role == Shell:
			shells = append(shells, peer)
		case peer.Role == Agent:
			agents = append(agents, peer)
		}
	}
	peers = slices.Concat(online, shells, agents)
	for _, peer := range peers[:min(len(peers), MaxRosterPeers)] {
		described := describe(peer)
		described.Succeeds = succeeded[peer.key]
		roster.Peers = append(roster.Peers, described)
	}
	return roster, nil
}

// succeededPeers has for each heir the remote keys of the latest peers whose name it has taken over.
func (t *tx) succeededPeers() (map[int64][]string, error) {
	type succession struct {
		heir int64
		key  string
	}
	found, err := rows(t, func(s *succession) []any { return fields(&s.heir, &s.key) },
		"SELECT successor, box FROM peers WHERE successor IS NOT NULL ORDER BY successor DESC, key DESC")
	succeeded := map[int64][]string{}
	for _, s := range found {
		if len(succeeded[s.heir]) < maxSucceeded {
			succeeded[s.heir] = append(succeeded[s.heir], s.key)
		}
	}
	return succeeded, err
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
		known, err := t.countPeersOf(machine)
		if err != nil {
			return err
		}
		err = t.Exec(`DELETE FROM absent_machines WHERE name = ?1;
			INSERT INTO absent_machines SELECT ?1 WHERE NOT ?2;
			UPDATE peers SET joined = 0, name_fold = '', given_fold = '' WHERE remote_id != '' AND machine = ?1 AND name_fold != ''`, machine, reachable)
		if err != nil {
			return err
		}
		changed := []string{machine}
		for _, described := range roster.Peers[:min(len(roster.Peers), MaxRosterPeers)] {
			if _, err := t.remotePeer(machine, described.Key); errors.Is(err, sql.ErrNoRows) {
				if known >= maxMachinePeers {
					continue
				}
				known++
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
