package intercom

import (
	"slices"

	"agent-intercom/internal/host"
)

// ForeignTeam is a team of foreign peers, which may count our sessions among its members.
type ForeignTeam struct {
	Name    string   `json:"name"`
	Work    string   `json:"work"`
	Manager string   `json:"managerSessionId"`
	Members []string `json:"memberSessionIds"`
}

// foreignTeams are the broker's teams, with those of their members that we know. A team of ours hides one of the same name.
func (s *Session) foreignTeams(t *tx) (teams []Team) {
	if s.carrier == nil {
		return nil
	}
	ours, _ := t.teamNames() // If the store is failing, the caller's next step says so.
	for _, theirs := range s.carrier.Teams() {
		if slices.Contains(ours, theirs.Name) {
			continue
		}
		team := Team{Name: theirs.Name, Work: oneLine(theirs.Work, MaxWork), Manager: Peer{ID: oneLine(theirs.Manager, MaxID)}}
		for _, id := range theirs.Members {
			member, err := t.peerByID(id)
			if err != nil || includes(team.Members, member.key) {
				continue
			}
			member.Online = member.alive()
			if team.Members = append(team.Members, member); id == theirs.Manager {
				team.Manager = member
			}
		}
		teams = append(teams, team)
	}
	return teams
}

// team finds a team of ours or of the broker's.
func (s *Session) team(t *tx, name string) (Team, error) {
	team, err := t.team(name)
	if err != nil {
		if theirs, found := s.foreignTeam(t, name); found {
			return theirs, nil
		}
	}
	return team, err
}

func (s *Session) foreignTeam(t *tx, name string) (Team, bool) {
	for _, team := range s.foreignTeams(t) {
		if team.Name == name {
			return team, true
		}
	}
	return Team{}, false
}

// checkOwnTeam refuses a change to one of the broker's teams, whose file we only read.
func (s *Session) checkOwnTeam(t *tx, name string) error {
	if team, found := s.foreignTeam(t, name); found {
		return refuse("team %q belongs to the Agent Intercom broker's peers, and is not changed from here; its manager, %q, can add you", name, team.Manager.ID)
	}
	return nil
}

// teamWith is the team that mail to peer belongs to. A foreign peer gets none unasked: a tag crashes their clients before 0.15.
func (s *Session) teamWith(t *tx, peer Peer, wanted string) (string, error) {
	if wanted == "" && peer.Host == host.Broker {
		return "", nil
	}
	name, err := t.sharedTeam(wanted, s.key, peer.key)
	if err != nil && wanted != "" {
		if team, _ := s.foreignTeam(t, wanted); includes(team.Members, s.key) && includes(team.Members, peer.key) {
			return wanted, nil
		}
	}
	return name, err
}
