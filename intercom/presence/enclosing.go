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
	ours := slices.IndexFunc(sessions, func(o Owner) bool {
		return o.ID != "" && o.ID == os.Getenv(hosts.Of(o.Host).Traits().SessionVariable)
	})
	switch {
	case ours >= 0:
		return sessions[ours], true
	case len(sessions) == 1:
		return sessions[0], true
	}
	return Owner{}, false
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
