package intercom

import "slices"

// RemoteTeam is a team as the machine that keeps it describes it.
type RemoteTeam struct {
	Name string `json:"name"`
	Work string `json:"work,omitempty"`
	// Manager and Members are each a peer's Key, an @ and its machine.
	Manager string   `json:"manager"`
	Members []string `json:"members"`
}

func (r *Relay) localTeams(t *tx) (teams []RemoteTeam, err error) {
	names, err := column[string](t, "SELECT name FROM teams WHERE instr(name, '@') = 0 ORDER BY rowid DESC LIMIT ?", MaxRosterTeams)
	for _, name := range names {
		team, err := t.team(name)
		if err != nil {
			return nil, err
		}
		described := RemoteTeam{Name: name, Work: team.Work, Manager: r.memberAddress(team.Manager)}
		for _, member := range team.Members {
			if !member.onBroker() {
				described.Members = append(described.Members, r.memberAddress(member))
			}
		}
		teams = append(teams, described)
	}
	return teams, err
}

func (r *Relay) memberAddress(p Peer) string {
	if p.Machine != "" {
		return p.remoteID + "@" + p.Machine
	}
	return p.remoteKey() + "@" + r.machine
}

// saveTeams replaces the teams that a machine keeps with those of its last roster, with the members that are known here.
func (r *Relay) saveTeams(t *tx, machine string) error {
	if err := t.Exec("DELETE FROM teams WHERE substr(name, instr(name, '@')) = '@' || ?", machine); err != nil {
		return err
	}
	for _, team := range r.teams[machine] {
		manager, err := r.member(t, team.Manager)
		if err != nil {
			return err
		}
		if manager == 0 || !IsTeamName(team.Name) {
			continue
		}
		name := team.Name + "@" + machine
		if err := t.Exec("INSERT OR IGNORE INTO teams VALUES (?, ?, ?)", name, oneLine(team.Work, MaxWork), manager); err != nil {
			return err
		}
		for _, address := range slices.Concat(team.Members[:min(len(team.Members), MaxRosterPeers)], []string{team.Manager}) {
			member, err := r.member(t, address)
			if err == nil && member != 0 {
				err = t.changeMembership(name, member, joinedTeam)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// member is the key in this store of the peer with a member's address, or zero.
func (r *Relay) member(t *tx, address string) (int64, error) {
	key, machine := splitAddress(address)
	if machine == r.machine {
		return value[int64](t, "SELECT ifnull(max(ifnull(successor, key)), 0) FROM peers WHERE box = ? AND transport = ''", key)
	}
	return value[int64](t, "SELECT ifnull(max(key), 0) FROM peers WHERE machine = ?1 AND ?1 != '' AND remote_id != '' AND remote_id = ?2", machine, key)
}
