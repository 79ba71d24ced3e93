package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/inert"
)

func init() {
	team := shellCommand(&cobra.Command{
		Use:   "team [NAME]",
		Short: "Show, create, join or leave teams",
		Long:  "Show your teams, or the named one. Mail to @NAME reaches all of its members.",
		Example: `  agent-intercom team create release worker reviewer --work 'Ship 2.0'
  agent-intercom send @release 'The freeze starts at noon'
  agent-intercom team release`,
		Args:              takes(0, 1),
		ValidArgsFunction: byPosition(teamNames(""), cobra.NoFileCompletions),
	}, func(_ context.Context, s *shell, args []string) error {
		teams, err := view.TeamsOf(s.Session, strings.TrimPrefix(strings.Join(args, ""), "@"), 0, view.Whole)
		if err != nil {
			return err
		}
		if len(teams.Teams) == 0 {
			s.note("You are in no team. `%s` names them all.", s.command("team list"))
		}
		return s.print(teams, func() string { return s.rosters(teams.Teams...) })
	})
	var work string
	create := teamCommand("create NAME [MEMBER...]", "Create a team, with you as its manager", "release worker reviewer", takes(1, -1),
		func(s *shell, name string, peers []string) error {
			return s.joinTeam(intercom.Joining{Name: name, Create: true, Work: work, Members: peers})
		})
	create.Flags().StringVar(&work, "work", "", "`text` that says what the team is for")
	join := func(s *shell, name string, peers []string) error {
		return s.joinTeam(intercom.Joining{Name: name, Members: peers})
	}
	remove := func(s *shell, name string, peers []string) error {
		return s.joinTeam(intercom.Joining{Name: name, Remove: peers})
	}
	team.AddCommand(create,
		teamCommand("list", "Name every team", "", takes(0, 0), func(s *shell, _ string, _ []string) error { return s.listTeams() }),
		teamCommand("join NAME", "Join a team", "release", takes(1, 1), join),
		teamCommand("add NAME MEMBER...", "Add peers to a team that you manage", "release tester", takes(2, -1), join),
		teamCommand("remove NAME MEMBER...", "Remove members from a team that you manage", "release tester", takes(2, -1), remove),
		teamCommand("leave NAME", "Leave a team", "release", takes(1, 1), func(s *shell, name string, _ []string) error { return s.leaveTeam(name) }))
	root.AddCommand(team)
}

// teamCommand is a subcommand whose arguments are a team's name, and then peers.
func teamCommand(use, short, example string, arguments cobra.PositionalArgs, run func(s *shell, name string, peers []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments, ValidArgsFunction: byPosition(teamNames(""), anyPeer())}
	cmd.Example = strings.TrimRight("  agent-intercom team "+cmd.Name()+" "+example, " ")
	return shellCommand(cmd, func(_ context.Context, s *shell, args []string) error {
		if len(args) == 0 {
			return run(s, "", nil)
		}
		return run(s, strings.TrimPrefix(args[0], "@"), args[1:])
	})
}

func (s *shell) joinTeam(joining intercom.Joining) error {
	self, err := s.Session.Self()
	if err != nil {
		return err
	}
	team, err := s.Session.JoinTeam(joining)
	if err != nil {
		return err
	}
	joined := view.JoinedOf(team, self, view.Whole)
	return s.print(joined, func() string { return s.rosters(*joined.Roster) })
}

func (s *shell) leaveTeam(name string) error {
	if err := s.Session.LeaveTeam(name); err != nil {
		return err
	}
	return s.print(view.Left(name), func() string { return "You have left " + name + ".\n" })
}

func (s *shell) listTeams() error {
	names, err := s.Session.Store().TeamNames()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		s.note("There is no team. Make one with `%s NAME MEMBER...`.", s.command("team create"))
	}
	return s.print(view.TeamNames(names, view.Whole), func() string { return strings.Join(append(names, ""), "\n") })
}

func (s *shell) rosters(teams ...view.Roster) (text string) {
	var rows [][]string
	for _, team := range teams {
		if s.Width > 0 && team.Work != "" {
			text += s.Paint(show.Bold, team.Name) + ": " + show.Gist(team.Work) + "\n"
		}
		for _, m := range team.Members {
			state := s.State(view.Session{Online: m.Connected})
			rows = append(rows, []string{team.Name, s.Paint(show.Cyan, inert.Line(m.Name)), m.Harness, m.Role, state, inert.Line(m.ID)})
		}
	}
	return text + s.Table([]string{"TEAM", "MEMBER", "HOST", "ROLE", "STATE", "ID"}, rows)
}
