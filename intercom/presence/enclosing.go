package presence

import (
	"os"
	"slices"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

// Enclosing finds the live session that this process runs under: as one of its servers, or as a command in its shell.
// It is false outside a session, and where one process runs several and no variable says which is ours.
func (r Root) Enclosing() (Owner, bool) {
	sessions := r.SessionsAbove(os.Getppid())
	ours := slices.IndexFunc(sessions, Owner.inEnvironment)
	switch {
	case ours >= 0:
		return sessions[ours], true
	case len(sessions) == 1:
		return sessions[0], true
	}
	return Owner{}, false
}

// InEnvironment finds the live session that a host's variable in this process's environment names.
func (r Root) InEnvironment() (Owner, bool) {
	if !slices.ContainsFunc(hosts.All(), func(h host.Host) bool { return os.Getenv(h.Traits().SessionVariable) != "" }) {
		return Owner{}, false
	}
	for _, seat := range r.Seats() {
		if owner := seat.Owner().Read(); owner.inEnvironment() && owner.Box.Alive().Held() {
			return owner, true
		}
	}
	return Owner{}, false
}

// RunsThisCommand reports whether this process has a variable that the session's host gives the commands of its model.
func (o Owner) RunsThisCommand() bool {
	return o.inEnvironment() || os.Getenv(hosts.Of(o.Host).Traits().ShellVariable) != ""
}

func (o Owner) inEnvironment() bool {
	return o.ID != "" && o.ID == os.Getenv(hosts.Of(o.Host).Traits().SessionVariable)
}

// SessionsAbove lists the live sessions of the nearest host process that is the process pid, or an ancestor of it.
func (r Root) SessionsAbove(pid int) []Owner {
	lineage := slices.Collect(host.Lineage(pid))
	byDistance := make([][]Owner, len(lineage))
	for _, seat := range r.Seats() {
		owner := seat.Owner().Read()
		if distance := slices.Index(lineage, owner.Process); distance >= 0 && owner.Box.Alive().Held() {
			byDistance[distance] = append(byDistance[distance], owner)
		}
	}
	for _, sessions := range byDistance {
		if sessions != nil {
			return sessions
		}
	}
	return nil
}
