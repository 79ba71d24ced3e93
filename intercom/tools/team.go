package tools

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
)

// TeamArgs are the arguments of intercom_team.
type TeamArgs struct {
	Team   string `json:"team,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

// Teams is the result of intercom_team. Crew is there only for a session without a team.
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
	// NextOffset is where intercom_team goes on with the members.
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
	ID        string    `json:"id"`
	Target    string    `json:"target"`
	Name      string    `json:"name"`
	Harness   host.Kind `json:"harness,omitempty"`
	Role      string    `json:"role"`
	Connected bool      `json:"connected"`
}

// Crew is the team that a scope implies: all who are online in it. Without a scope, the session stands alone.
type Crew struct {
	TeamID     string   `json:"teamId"`
	Self       Place    `json:"self"`
	Manager    Manager  `json:"manager"`
	Coworkers  []Member `json:"coworkers"`
	Source     string   `json:"source"`
	NextOffset int      `json:"next_offset,omitempty"`
}

// Team shows rosters.
func (d Desk) Team(_ context.Context, args TeamArgs) (Teams, error) {
	self, selfErr := d.Session.Self()
	teams, err := d.Session.Teams(args.Team)
	if err := cmp.Or(selfErr, err); err != nil {
		return Teams{}, err
	}
	if len(teams) == 0 {
		crew, err := d.crew(self, args.Offset)
		return Teams{Teams: []Roster{}, Crew: &crew}, err
	}
	var result Teams
	rosters := newPage[Roster](d.Limit - d.Limit/8)
	for _, team := range teams {
		if !rosters.add(len(team.Members), func(n int) Roster { return roster(team, self, args.Offset, n) }) {
			result.More = append(result.More, team.Name)
		}
	}
	result.Teams = rosters.items
	result.More = excerpt.Fit(d.Limit/8-envelope, len(result.More), func(n int) []string { return result.More[:n] })
	return result, nil
}

func roster(team intercom.Team, self intercom.Peer, offset, n int) Roster {
	r := Roster{Name: team.Name, Work: team.Work, Self: Place{self.ID, self.ID == team.Manager.ID}, Manager: Manager{team.Manager.ID, team.Manager.Online}}
	r.Members, r.NextOffset = members(team.Members, team.Manager.ID, offset, n)
	return r
}

// members shows n peers from offset on.
func members(peers []intercom.Peer, manager string, offset, n int) (shown []Member, next int) {
	start := min(max(offset, 0), len(peers))
	if next = start + n; next < len(peers) {
		peers = peers[:next]
	} else {
		next = 0
	}
	return each(peers[start:], func(p intercom.Peer) Member {
		return Member{ID: p.ID, Target: p.ID, Name: p.Name, Harness: p.Host, Role: role(p.ID == manager), Connected: p.Online}
	}), next
}

func role(manager bool) string {
	if manager {
		return "manager"
	}
	return "member"
}

func (d Desk) crew(self intercom.Peer, offset int) (Crew, error) {
	crew := Crew{TeamID: self.ID, Self: Place{self.ID, true}, Manager: Manager{self.ID, true}, Coworkers: []Member{}, Source: "standalone"}
	if self.Scope == "" {
		return crew, nil
	}
	crew.Source = "live"
	target := cmp.Or(os.Getenv("AGENT_INTERCOM_MANAGER_TARGET"), os.Getenv("AGENT_INTERCOM_MANAGER_SESSION_ID"))
	peers, err := d.Session.Store().Peers(self.Scope, false)
	if target != "" && os.Getenv("AGENT_INTERCOM_ROLE") != "manager" {
		manager, _ := d.Session.Resolve(target) // One that has never joined is simply not connected.
		crew.TeamID = cmp.Or(manager.ID, target)
		crew.Self.IsManager = manager.ID == self.ID
		crew.Manager = Manager{target, slices.ContainsFunc(peers, func(p intercom.Peer) bool { return p.ID == manager.ID })}
	}
	peers = slices.DeleteFunc(peers, func(p intercom.Peer) bool { return p.ID == self.ID || p.ID == crew.TeamID })
	return excerpt.Fit(d.Limit-envelope, len(peers), func(n int) Crew {
		crew.Coworkers, crew.NextOffset = members(peers, crew.TeamID, offset, n)
		return crew
	}), err
}

// JoinArgs are the arguments of intercom_join.
type JoinArgs struct {
	Name    string   `json:"name,omitempty"`
	Create  bool     `json:"create,omitempty"`
	Members []string `json:"members,omitempty" jsonschema:"Peers that the manager adds"`
	Work    string   `json:"work,omitempty"`
	Leave   bool     `json:"leave,omitempty"`
}

// Joined is the result of intercom_join: a membership, a team that was left, or the names of the teams.
type Joined struct {
	OK     bool     `json:"ok"`
	Team   string   `json:"team,omitempty"`
	Role   string   `json:"role,omitempty"`
	Roster *Roster  `json:"roster,omitempty"`
	Left   bool     `json:"left,omitempty"`
	Teams  []string `json:"teams,omitzero"`
	More   int      `json:"more,omitempty"`
}

// Join changes the session's memberships, or lists the teams.
func (d Desk) Join(_ context.Context, args JoinArgs) (Joined, error) {
	joins := args.Create || args.Work != "" || len(args.Members) > 0
	switch {
	case args.Leave && joins:
		return Joined{}, errors.New("leave takes only the team's name")
	case args.Leave:
		return Joined{OK: true, Team: args.Name, Left: true}, d.Session.LeaveTeam(args.Name)
	case args.Name == "" && !joins:
		names, err := d.Session.Store().TeamNames()
		return excerpt.Fit(d.Limit, len(names), func(n int) Joined { return Joined{OK: true, Teams: names[:n], More: len(names) - n} }), err
	}
	self, err := d.Session.Self()
	if err != nil {
		return Joined{}, err
	}
	team, err := d.Session.JoinTeam(intercom.Joining{Name: args.Name, Create: args.Create, Work: args.Work, Members: args.Members})
	listed := excerpt.Fit(d.Limit-envelope, len(team.Members), func(n int) Roster { return roster(team, self, 0, n) })
	return Joined{OK: true, Team: team.Name, Role: role(listed.Self.IsManager), Roster: &listed}, err
}
