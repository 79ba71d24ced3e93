package intercom

import "slices"

// BrokerTeam is a team of a broker's peers, which may count our sessions among its members.
type BrokerTeam struct {
	Name, Work string
	// Manager and Members are ids on the broker.
	Manager string
	Members []string
}

// TeamLister is a Link whose peers keep teams of their own outside the store.
type TeamLister interface{ Teams() []BrokerTeam }

// brokerTeams lists those teams with the members that we know. A team in the store hides one of the same name.
func (s *Session) brokerTeams(t *tx) (teams []Team) {
	for _, link := range s.store.links.of(s) {
		lister, ok := link.Link.(TeamLister)
		if !ok {
			continue
		}
		ours, _ := t.teamNames() // If the store is failing, the caller's next step says so.
		for _, theirs := range lister.Teams() {
			if !slices.Contains(ours, theirs.Name) {
				teams = append(teams, t.withKnownMembers(theirs))
			}
		}
	}
	return teams
}

func (t *tx) withKnownMembers(theirs BrokerTeam) Team {
	team := Team{Name: theirs.Name, Work: oneLine(theirs.Work, MaxWork)}
	team.Manager.ID = oneLine(theirs.Manager, MaxID)
	for _, id := range theirs.Members {
		member, err := t.peerByID(id)
		if err != nil || includes(team.Members, member.key) {
			continue
		}
		member.Online = member.alive()
		team.Members = append(team.Members, member)
		if id == theirs.Manager {
			team.Manager = member
		}
	}
	return team
}

func (s *Session) brokerTeam(t *tx, name string) (Team, bool) {
	for _, team := range s.brokerTeams(t) {
		if team.Name == name {
			return team, true
		}
	}
	return Team{}, false
}
