package tools

import (
	"context"
	"errors"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

// TeamArgs are the arguments of intercom_team.
type TeamArgs struct {
	Team   string `json:"team,omitempty"`
	Offset int    `json:"offset,omitempty"`
	Name   string `json:"name,omitempty" unlisted:"true"`
}

// teamName takes either name of the argument, and the @ that the team has as an address.
func teamName(team, name string) (string, error) {
	return agreed("the team", intercom.BareTeam(team), intercom.BareTeam(name))
}

func (c call) team(_ context.Context, args TeamArgs) (Teams, error) {
	name, err := teamName(args.Team, args.Name)
	if err != nil {
		return Teams{}, err
	}
	return view.TeamsOf(c.session, name, args.Offset, c.limit)
}

// JoinArgs are the arguments of intercom_join.
type JoinArgs struct {
	Name    string   `json:"name,omitempty"`
	Create  bool     `json:"create,omitempty"`
	Members []string `json:"members,omitempty" jsonschema:"Peers that the manager adds"`
	Remove  []string `json:"remove,omitempty" jsonschema:"Or removes"`
	Work    string   `json:"work,omitempty"`
	Leave   bool     `json:"leave,omitempty"`
	Team    string   `json:"team,omitempty" unlisted:"true"`
}

func (c call) join(_ context.Context, args JoinArgs) (Joined, error) {
	name, err := teamName(args.Team, args.Name)
	changes := args.Create || args.Work != "" || len(args.Members)+len(args.Remove) > 0
	switch {
	case err != nil:
		return Joined{}, err
	case args.Leave && changes:
		return Joined{}, errors.New("leave takes only the team's name; a manager takes others out with remove")
	case args.Leave:
		return view.Left(name), c.session.LeaveTeam(name)
	case name == "" && !changes:
		names, err := c.session.Store().TeamNames()
		return view.TeamNames(names, c.limit), err
	}
	self, err := c.session.Self()
	if err != nil {
		return Joined{}, err
	}
	team, err := c.session.JoinTeam(intercom.Joining{Name: name, Create: args.Create, Work: args.Work, Members: args.Members, Remove: args.Remove})
	if err != nil {
		return Joined{}, err
	}
	return view.JoinedOf(team, self, c.limit), nil
}
