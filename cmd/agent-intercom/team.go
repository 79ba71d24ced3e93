package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom/tools"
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
	}, func(ctx context.Context, s *shell, args []string) error {
		teams, err := s.Team(ctx, tools.TeamArgs{Team: strings.TrimPrefix(strings.Join(args, ""), "@")})
		if err != nil {
			return err
		}
		if len(teams.Teams) == 0 {
			s.note("You are in no team. `%s` names them all.", s.command("team list"))
		}
		return s.print(teams, func() string { return s.rosters(teams.Teams...) })
	})
	var work string
	create := teamCommand("create NAME [MEMBER...]", "Create a team, with you as its manager", "release worker reviewer", takes(1, -1), func(a *tools.JoinArgs) { a.Create, a.Work = true, work })
	create.Flags().StringVar(&work, "work", "", "`text` that says what the team is for")
	team.AddCommand(create,
		teamCommand("list", "Name every team", "", takes(0, 0), func(*tools.JoinArgs) {}),
		teamCommand("join NAME", "Join a team", "release", takes(1, 1), func(*tools.JoinArgs) {}),
		teamCommand("add NAME MEMBER...", "Add peers to a team that you manage", "release tester", takes(2, -1), func(*tools.JoinArgs) {}),
		teamCommand("leave NAME", "Leave a team", "release", takes(1, 1), func(a *tools.JoinArgs) { a.Leave = true }))
	root.AddCommand(team)
}

// teamCommand is a face on intercom_join.
func teamCommand(use, short, example string, arguments cobra.PositionalArgs, adjust func(*tools.JoinArgs)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments, ValidArgsFunction: byPosition(teamNames(""), anyPeer())}
	cmd.Example = strings.TrimRight("  agent-intercom team "+cmd.Name()+" "+example, " ")
	return shellCommand(cmd, func(ctx context.Context, s *shell, args []string) error {
		var join tools.JoinArgs
		if len(args) > 0 {
			join.Name, join.Members = strings.TrimPrefix(args[0], "@"), args[1:]
		}
		adjust(&join)
		joined, err := s.Join(ctx, join)
		if err != nil {
			return err
		}
		return s.print(joined, func() string {
			switch {
			case joined.Roster != nil:
				return s.rosters(*joined.Roster)
			case joined.Left:
				return "You have left " + joined.Team + ".\n"
			case len(joined.Teams) == 0:
				s.note("There is no team. Make one with `%s NAME MEMBER...`.", s.command("team create"))
			}
			return strings.Join(append(joined.Teams, ""), "\n")
		})
	})
}

func (s *shell) rosters(teams ...tools.Roster) (text string) {
	var rows [][]string
	for _, team := range teams {
		if s.Width > 0 && team.Work != "" {
			text += s.Paint(show.Bold, team.Name) + ": " + show.Gist(team.Work) + "\n"
		}
		for _, m := range team.Members {
			state := s.State(tools.Session{Online: m.Connected})
			rows = append(rows, []string{team.Name, s.Paint(show.Cyan, inert.Line(m.Name)), string(m.Harness), m.Role, state, inert.Line(m.ID)})
		}
	}
	return text + s.Table([]string{"TEAM", "MEMBER", "HOST", "ROLE", "STATE", "ID"}, rows)
}
