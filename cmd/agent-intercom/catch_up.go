package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/internal/inert"
)

// catchUpPatience is how long a command waits for a relay that it has just started.
const catchUpPatience = 2 * time.Second

// catchUp lets a command see what other machines have sent while no relay ran here. Local mail never waits for that.
func (s *shell) catchUp(ctx context.Context, args []string) {
	store := s.Session.Store()
	if store.Machine() == "" || !s.concernsOtherMachines(args) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpPatience)
	defer cancel()
	if err := store.CatchUp(ctx); err != nil {
		s.note("News from other machines may be missing: %s.", inert.Line(err.Error()))
	}
}

// concernsOtherMachines reports whether the command's result depends on them. It ignores errors of the store, which the command then reports.
func (s *shell) concernsOtherMachines(args []string) bool {
	switch s.cmd.Name() {
	case "send", "ask":
		return strings.LastIndex(args[0], "@") > 0 || s.isTeamOfSeveralMachines(args[0])
	case "inbox":
		self, _ := s.Session.Self()
		return self.Unread == 0
	case "reply", "cancel":
		return s.answersAnotherMachine(args)
	}
	return s.cmd.Name() != "top" // top shows changes as they come.
}

func (s *shell) isTeamOfSeveralMachines(address string) bool {
	name, isTeam := strings.CutPrefix(address, "@")
	if !isTeam {
		return false
	}
	teams, _ := s.Session.Teams(name)
	return len(teams) > 0 && slices.ContainsFunc(teams[0].Members, func(p intercom.Peer) bool { return p.Machine != "" })
}

func (s *shell) answersAnotherMachine(args []string) bool {
	crosses := func(m intercom.Message) bool { return m.From.Machine != "" || m.To.Machine != "" }
	if len(args) > 0 {
		if named, err := s.Session.AnyMessage(args[0]); err == nil {
			return crosses(named.Message)
		}
	}
	open, _ := s.Session.Outstanding(1)
	return slices.ContainsFunc(slices.Concat(open.Asks.Newest, open.TasksOwed.Newest), crosses)
}
