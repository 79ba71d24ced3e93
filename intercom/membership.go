package intercom

import (
	"fmt"
	"unicode/utf8"
)

// MaxWork is the limit, in characters, on what a team says it is for.
const MaxWork = 2000

// Joining is a request to enter a team, to make one, or to change who else is in it.
type Joining struct {
	Name   string
	Create bool
	// Work is accepted only with Create.
	Work string
	// Members and Remove are the addresses of peers that the manager adds and removes.
	Members, Remove []string
}

func (j Joining) check() error {
	name, machine := splitAddress(j.Name)
	switch {
	case !IsTeamName(name) || j.Create && machine != "":
		return refuse("a team's name is a letter and then up to 31 letters, digits, _ or -, which %.40q is not", j.Name)
	case j.Work != "" && !j.Create:
		return refuse("work is set only when a team is created")
	case utf8.RuneCountInString(j.Work) > MaxWork:
		return refuse("work is over the limit of %d characters; shorten it", MaxWork)
	}
	return nil
}

// JoinTeam adds to the session's memberships. Those whom it adds or removes are told by mail that wakes nobody.
func (s *Session) JoinTeam(joining Joining) (Team, error) {
	if err := joining.check(); err != nil {
		return Team{}, err
	}
	return written(s.store, func(t *tx) (Team, error) {
		if joining.Create {
			if err := s.createTeam(t, joining); err != nil {
				return Team{}, err
			}
		}
		team, err := s.changeableTeam(t, joining.Name)
		if err != nil {
			return Team{}, err
		}
		switch {
		case len(joining.Members)+len(joining.Remove) == 0:
		case team.Manager.key != s.key:
			return Team{}, refuse("only its manager, %q, can add or remove members of team %q; others join and leave by themselves", team.Manager.Name, team.Name)
		case team.machine() != "":
			return Team{}, refuse("members of team %q are added and removed only on the machine that keeps it; they can join and leave by themselves", team.Name)
		}
		if !includes(team.Members, s.key) {
			if err := s.changeOwnMembership(t, team, joinedTeam); err != nil {
				return Team{}, err
			}
		}
		if err := s.addMembers(t, team, joining.Members); err != nil {
			return Team{}, err
		}
		if err := s.removeMembers(t, team, joining.Remove); err != nil {
			return Team{}, err
		}
		return t.team(team.Name)
	})
}

// LeaveTeam ends a membership.
func (s *Session) LeaveTeam(name string) error {
	if name == "" {
		return refuse("say which team you want to leave")
	}
	return s.store.write(func(t *tx) error {
		team, err := s.changeableTeam(t, name)
		if err != nil {
			return err
		}
		return s.changeOwnMembership(t, team, leftTeam)
	})
}

// machine is the machine that keeps the team, or empty for this one.
func (team Team) machine() string {
	_, machine := splitAddress(team.Name)
	return machine
}

// changeableTeam finds a team, but refuses a broker's, whose file we only read.
func (s *Session) changeableTeam(t *tx, name string) (Team, error) {
	t.durable = true
	if err := s.checkNotBrokersTeam(t, name); err != nil {
		return Team{}, err
	}
	return s.team(t, name)
}

func (s *Session) checkNotBrokersTeam(t *tx, name string) error {
	if team, found := s.brokerTeam(t, name); found {
		return refuse("team %q belongs to a broker's peers, and is not changed from here; its manager, %q, can add you", name, team.Manager.ID)
	}
	return nil
}

func (s *Session) createTeam(t *tx, joining Joining) error {
	if err := s.checkNotBrokersTeam(t, joining.Name); err != nil {
		return err
	}
	if _, err := t.team(joining.Name); err == nil {
		return JoinExisting.refuse("team %q exists", joining.Name)
	}
	if err := t.Exec("INSERT INTO teams VALUES (?, ?, ?)", joining.Name, joining.Work, s.key); err != nil {
		return err
	}
	return t.changeMembership(joining.Name, s.key, joinedTeam)
}

// changeOwnMembership also tells the machine that keeps the team, if that is another.
func (s *Session) changeOwnMembership(t *tx, team Team, change Status) error {
	if err := t.changeMembership(team.Name, s.key, change); err != nil || team.machine() == "" {
		return err
	}
	for _, member := range team.Members {
		if member.Machine == team.machine() {
			text := fmt.Sprintf("I have %s the team. No reply is needed.", change)
			_, err := s.post(t, Message{Kind: Notice, Status: change, Team: team.Name, Text: text, Quiet: true}, member, nil)
			return err
		}
	}
	return refuse("team %q has no member left on its own machine, so it cannot be changed from here", team.Name)
}

// changeMembership applies joinedTeam or leftTeam. The longest-standing member succeeds a manager who leaves,
// a local one first, and a team ends with its last member.
func (t *tx) changeMembership(team string, peer int64, change Status) error {
	if change == joinedTeam {
		return t.Exec("INSERT OR IGNORE INTO members VALUES (?, ?)", team, peer)
	}
	return t.Exec(`DELETE FROM members WHERE team = ?1 AND peer = ?2;
		DELETE FROM teams WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM members WHERE team = ?1);
		UPDATE teams SET manager = (SELECT peer FROM members JOIN peers ON key = peer WHERE team = ?1 ORDER BY transport != '', members.rowid)
			WHERE name = ?1 AND manager = ?2`, team, peer)
}

func (s *Session) addMembers(t *tx, team Team, addresses []string) error {
	text := fmt.Sprintf("I added you to team %s. No reply is needed.", team.Name)
	if team.Work != "" {
		text += " Its work: " + team.Work
	}
	for _, address := range addresses {
		peer, err := s.recipient(t, address)
		if err != nil {
			return err
		}
		if includes(team.Members, peer.key) {
			continue
		}
		team.Members = append(team.Members, peer)
		if err := s.changeMember(t, team, peer, joinedTeam, text); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) removeMembers(t *tx, team Team, addresses []string) error {
	for _, address := range addresses {
		peer, err := s.member(t, team, address)
		if err != nil {
			return err
		}
		if peer.key == s.key {
			return refuse("a manager does not remove itself; leave the team instead")
		}
		if err := s.changeMember(t, team, peer, leftTeam, fmt.Sprintf("I removed you from team %s. No reply is needed.", team.Name)); err != nil {
			return err
		}
	}
	return nil
}

// member looks among the team's members first, since one that has gone may share its name with a peer that is online.
func (s *Session) member(t *tx, team Team, address string) (Peer, error) {
	var named []Peer
	for _, member := range team.Members {
		if fold(member.Name) == fold(address) {
			named = append(named, member)
		}
	}
	if len(named) == 1 {
		return named[0], nil
	}
	peer, err := s.recipient(t, address)
	if err == nil && !includes(team.Members, peer.key) {
		return Peer{}, refuse("%q is not in team %q", peer.Name, team.Name)
	}
	return peer, err
}

func (s *Session) changeMember(t *tx, team Team, peer Peer, change Status, text string) error {
	if err := t.changeMembership(team.Name, peer.key, change); err != nil {
		return err
	}
	if change == leftTeam && peer.Unread >= MaxUnread { // A full inbox must not keep a member in.
		return nil
	}
	_, err := s.post(t, Message{Kind: Plain, Team: team.Name, Text: text, Quiet: true, via: "@" + team.Name}, peer, nil)
	return err
}
