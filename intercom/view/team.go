package view

import (
	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
)

// Teams are a session's teams. Crew is there only if it has none.
type Teams struct {
	Teams []Roster `json:"teams"`
	// More names the teams that did not fit.
	More []string `json:"more_teams,omitempty"`
	*Crew
}

// Roster is a team as one session sees it.
type Roster struct {
	Name    string   `json:"name"`
	Work    string   `json:"work,omitempty"`
	Self    Place    `json:"self"`
	Manager Manager  `json:"manager"`
	Members []Member `json:"members"`
	// NextOffset is where the members go on.
	NextOffset int `json:"next_offset,omitempty"`
}

// Place is the session's own place in a team.
type Place struct {
	ID        string `json:"id"`
	IsManager bool   `json:"isManager"`
}

// Manager is the address of a team's manager.
type Manager struct {
	Target    string `json:"target"`
	Connected bool   `json:"connected"`
}

// Member is a peer in a team.
type Member struct {
	ID        string `json:"id"`
	Target    string `json:"target"`
	Name      string `json:"name"`
	Harness   string `json:"harness,omitempty"`
	Role      string `json:"role"`
	Connected bool   `json:"connected"`
}

// Crew is the team that a scope implies. Without a scope, the session stands alone.
type Crew struct {
	TeamID     string   `json:"teamId"`
	Self       Place    `json:"self"`
	Manager    Manager  `json:"manager"`
	Coworkers  []Member `json:"coworkers"`
	Source     string   `json:"source"`
	NextOffset int      `json:"next_offset,omitempty"`
}

// TeamsOf shows the team with this name or, for "", the session's teams or else its crew. Members start at offset.
func TeamsOf(session *intercom.Session, name string, offset, limit int) (Teams, error) {
	self, err := session.Self()
	if err != nil {
		return Teams{}, err
	}
	teams, err := session.Teams(name)
	if err != nil {
		return Teams{}, err
	}
	if len(teams) == 0 {
		crew, err := session.Crew()
		return crewOf(crew, self, offset, limit), err
	}
	forNames := limit / 8
	rosters := each(teams, func(team intercom.Team) Roster { return rosterOf(team, self, offset, limit-forNames-pageMargin) })
	result := fitList(limit-forNames, rosters, 0, func(listed []Roster, _ int) Teams { return Teams{Teams: listed} })
	more := each(teams[len(result.Teams):], func(team intercom.Team) string { return team.Name })
	return excerpt.Fit(limit, len(more), func(n int) Teams {
		result.More = more[:n]
		return result
	}), nil
}

func rosterOf(team intercom.Team, self intercom.Peer, offset, limit int) Roster {
	roster := Roster{Name: team.Name, Work: team.Work, Self: Place{self.ID, self.ID == team.Manager.ID}, Manager: Manager{team.Manager.ID, team.Manager.Online}}
	return fitList(limit, members(team.Members, team.Manager), offset, func(listed []Member, next int) Roster {
		roster.Members, roster.NextOffset = listed, next
		return roster
	})
}

func crewOf(crew intercom.Crew, self intercom.Peer, offset, limit int) Teams {
	source := "live"
	if self.Scope == "" {
		source = "standalone"
	}
	return fitList(limit, members(crew.Coworkers, crew.Manager), offset, func(listed []Member, next int) Teams {
		return Teams{Teams: []Roster{}, Crew: &Crew{TeamID: crew.Manager.ID, Self: Place{self.ID, self.ID == crew.Manager.ID},
			Manager: Manager{crew.Target, crew.Manager.Online}, Coworkers: listed, Source: source, NextOffset: next}}
	})
}

func members(peers []intercom.Peer, manager intercom.Peer) []Member {
	return each(peers, func(p intercom.Peer) Member {
		return Member{ID: p.ID, Target: p.ID, Name: p.Name, Harness: p.Label(), Role: role(p.ID == manager.ID), Connected: p.Online}
	})
}

func role(manager bool) string {
	if manager {
		return "manager"
	}
	return "member"
}

// Joined is a membership, a team that was left, or the names of the teams.
type Joined struct {
	OK     bool     `json:"ok"`
	Team   string   `json:"team,omitempty"`
	Role   string   `json:"role,omitempty"`
	Roster *Roster  `json:"roster,omitempty"`
	Left   bool     `json:"left,omitempty"`
	Teams  []string `json:"teams,omitzero"`
	More   int      `json:"more,omitempty"`
}

// JoinedOf shows the membership of self in a team.
func JoinedOf(team intercom.Team, self intercom.Peer, limit int) Joined {
	roster := rosterOf(team, self, 0, limit-pageMargin)
	return Joined{OK: true, Team: team.Name, Role: role(roster.Self.IsManager), Roster: &roster}
}

// Left shows that a team was left.
func Left(team string) Joined { return Joined{OK: true, Team: team, Left: true} }

// TeamNames shows the names of the teams.
func TeamNames(names []string, limit int) Joined {
	return fitList(limit, names, 0, func(listed []string, _ int) Joined {
		return Joined{OK: true, Teams: listed, More: len(names) - len(listed)}
	})
}
