package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// MaxWork is the limit, in characters, on what a team says it is for.
const MaxWork = 2000

// Team is a named group of peers, shared by all scopes.
type Team struct {
	Name, Work string
	Manager    Peer
	// Members includes the manager, in the order of joining.
	Members []Peer
}

// Joining is a request to enter a team, to make one or to add others to it.
type Joining struct {
	Name   string
	Create bool
	// Work is accepted only with Create, and Members only from the manager.
	Work    string
	Members []string
}

var teamName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`) })

// IsTeamName reports whether a team could have this name.
func IsTeamName(name string) bool { return teamName().MatchString(name) }

// JoinTeam adds to the session's memberships. Those whom it adds are told by mail.
func (s *Session) JoinTeam(joining Joining) (team Team, err error) {
	switch {
	case !IsTeamName(joining.Name):
		return team, refuse("a team's name is a letter and then up to 31 letters, digits, _ or -, which %.40q is not", joining.Name)
	case joining.Work != "" && !joining.Create:
		return team, refuse("work is set only when a team is created")
	case utf8.RuneCountInString(joining.Work) > MaxWork:
		return team, refuse("work is over the limit of %d characters; shorten it", MaxWork)
	}
	err = s.store.write(func(t *tx) (err error) {
		t.durable = true
		if err := s.checkOwnTeam(t, joining.Name); err != nil {
			return err
		}
		if joining.Create {
			if _, err := t.team(joining.Name); err == nil {
				return refuse("team %q exists; join it without create, or choose another name", joining.Name)
			}
			if err := t.Exec("INSERT INTO teams VALUES (?, ?, ?)", joining.Name, joining.Work, s.key); err != nil {
				return err
			}
		}
		if team, err = t.team(joining.Name); err != nil {
			return err
		}
		if len(joining.Members) > 0 && team.Manager.key != s.key {
			return refuse("only its manager, %q, can add members to team %q; others join by themselves", team.Manager.Name, team.Name)
		}
		if err := s.admit(t, team, joining.Members); err != nil {
			return err
		}
		team, err = t.team(team.Name)
		return err
	})
	return team, err
}

func (s *Session) admit(t *tx, team Team, addresses []string) error {
	const add = "INSERT OR IGNORE INTO members VALUES (?, ?)"
	if err := t.Exec(add, team.Name, s.key); err != nil {
		return err
	}
	var added []Peer
	for _, address := range addresses {
		peer, err := t.resolve(s.scope, address)
		if err != nil {
			return err
		}
		if peer.key != s.key && !includes(team.Members, peer.key) && !includes(added, peer.key) {
			added = append(added, peer)
		}
		if err := t.Exec(add, team.Name, peer.key); err != nil {
			return err
		}
	}
	text := fmt.Sprintf("I added you to team %s. No reply is needed.", team.Name)
	if team.Work != "" {
		text += " Its work: " + team.Work
	}
	_, err := s.post(t, Message{Kind: Plain, Team: team.Name, Text: text, via: "@" + team.Name}, added...)
	return err
}

// LeaveTeam ends a membership. The longest-standing member succeeds a manager, and the last takes the team along.
func (s *Session) LeaveTeam(name string) error {
	return s.store.write(func(t *tx) error {
		if _, err := t.team(name); err != nil {
			return cmp.Or(s.checkOwnTeam(t, name), err)
		}
		t.durable = true
		return t.leave(name, s.key)
	})
}

func (t *tx) leave(team string, peer int64) error {
	return cmp.Or(
		t.Exec("DELETE FROM members WHERE team = ? AND peer = ?", team, peer),
		t.Exec("DELETE FROM teams WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM members WHERE team = ?1)", team),
		t.Exec("UPDATE teams SET manager = (SELECT peer FROM members WHERE team = ?1 ORDER BY rowid) WHERE name = ?1 AND manager = ?2", team, peer))
}

// Teams returns the team with this name or, for "", those that the session is in.
func (s *Session) Teams(name string) ([]Team, error) {
	return read(s.store, func(t *tx) (teams []Team, err error) {
		names := []string{name}
		if name == "" {
			if names, err = column[string](t, "SELECT team FROM members WHERE peer = ? ORDER BY team", s.key); err != nil {
				return nil, err
			}
			for _, team := range s.foreignTeams(t) {
				if includes(team.Members, s.key) {
					teams = append(teams, team)
				}
			}
		}
		for _, name := range names {
			team, err := s.team(t, name)
			if err != nil {
				return nil, err
			}
			teams = append(teams, team)
		}
		return teams, nil
	})
}

// TeamNames lists every team.
func (s *Store) TeamNames() ([]string, error) { return read(s, (*tx).teamNames) }

func (t *tx) teamNames() ([]string, error) {
	return column[string](t, "SELECT name FROM teams ORDER BY name")
}

func (t *tx) team(name string) (Team, error) {
	team := Team{Name: name}
	var manager int64
	err := t.Scan(fields(&team.Work, &manager), "SELECT work, manager FROM teams WHERE name = ?", name)
	if errors.Is(err, sql.ErrNoRows) {
		names, err := t.teamNames()
		remedy := "create it"
		if len(names) > 0 {
			remedy += fmt.Sprintf(", or use one of %q", names[:min(len(names), 20)])
		}
		return team, cmp.Or(err, refuse("there is no team %.40q; %s", name, remedy))
	}
	if err != nil {
		return team, err
	}
	if team.Manager, err = t.peer(manager); err != nil {
		return team, err
	}
	team.Members, err = t.peers("JOIN members ON peer = key WHERE team = ? ORDER BY members.rowid", name)
	team.Manager.Online = team.Manager.alive()
	for i := range team.Members {
		team.Members[i].Online = team.Members[i].alive()
	}
	return team, err
}

func includes(peers []Peer, key int64) bool {
	return slices.ContainsFunc(peers, func(p Peer) bool { return p.key == key })
}

func (s *Session) addressTeam(t *tx, name string, m *Message) ([]Peer, error) {
	team, err := s.team(t, name)
	switch {
	case err != nil:
		return nil, err
	case m.ExpectsReply:
		return nil, refuse("an ask goes to one peer; send to the team instead, or ask a member")
	case m.Team != "" && m.Team != name:
		return nil, refuse("mail to @%s belongs to that team; leave `team` out", name)
	case !includes(team.Members, s.key):
		return nil, refuse("you are not in team %q; join it first", name)
	case len(team.Members) == 1:
		return nil, refuse("nobody else is in team %q", name)
	}
	m.Team, m.via = name, "@"+name
	return slices.DeleteFunc(team.Members, func(p Peer) bool { return p.key == s.key }), nil
}

// sharedTeam is the team that mail between two peers belongs to: wanted, or else the only one that they share.
func (t *tx) sharedTeam(wanted string, sender, recipient int64) (string, error) {
	shared, err := column[string](t, "SELECT team FROM members a JOIN members b USING (team) WHERE a.peer = ? AND b.peer = ? ORDER BY team", sender, recipient)
	switch {
	case err != nil || slices.Contains(shared, wanted):
		return wanted, err
	case wanted != "":
		return "", refuse("you and the recipient are not both in team %.40q; join or add them, or leave `team` out", wanted)
	case len(shared) > 1:
		return "", refuse("you share several teams with the recipient; give one as `team`: %s", strings.Join(shared, ", "))
	}
	return strings.Join(shared, ""), nil
}
