package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Team is a named group of peers, shared by all scopes. The name of one that another machine keeps ends in @machine.
type Team struct {
	Name, Work string
	Manager    Peer
	// Members includes the manager, in the order of joining.
	Members []Peer
}

var teamName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`) })

// IsTeamName reports whether a team could be created with this name.
func IsTeamName(name string) bool { return teamName().MatchString(name) }

// sameTeam reports whether what a caller wrote means this team. The @machine may be left out.
func sameTeam(written, name string) bool {
	withoutMachine, _ := splitAddress(name)
	return BareTeam(written) == name || BareTeam(written) == withoutMachine
}

// BareTeam is a team's name without the @ that it has as an address.
func BareTeam(written string) string { return strings.TrimPrefix(strings.TrimSpace(written), "@") }

// Teams returns the team with this name or, for "", those that the session is in.
func (s *Session) Teams(name string) ([]Team, error) {
	return read(s.store, func(t *tx) ([]Team, error) {
		if name != "" {
			team, err := s.team(t, name)
			return []Team{team}, err
		}
		teams := slices.DeleteFunc(s.brokerTeams(t), func(team Team) bool { return !includes(team.Members, s.key) })
		names, err := column[string](t, "SELECT team FROM members WHERE peer = ? ORDER BY team", s.key)
		for _, name := range names {
			team, err := t.team(name)
			if err != nil {
				return nil, err
			}
			teams = append(teams, team)
		}
		return teams, err
	})
}

// TeamNames lists every team.
func (s *Store) TeamNames() ([]string, error) { return read(s, (*tx).teamNames) }

func (t *tx) teamNames() ([]string, error) {
	return column[string](t, "SELECT name FROM teams ORDER BY name")
}

// team finds a team of this store's, or else of a broker's. A bare name means another machine's team only for one of its members.
func (s *Session) team(t *tx, name string) (Team, error) {
	name = BareTeam(name)
	team, err := t.team(s.store.withoutOwnMachine(name))
	if err == nil {
		return team, nil
	}
	remote, _ := column[string](t, "SELECT team FROM members WHERE peer = ?1 AND instr(team, ?2 || '@') = 1", s.key, name)
	if len(remote) == 1 {
		return t.team(remote[0])
	}
	if theirs, found := s.brokerTeam(t, name); found {
		return theirs, nil
	}
	return Team{}, err
}

func (t *tx) team(name string) (Team, error) {
	team := Team{Name: name}
	var manager int64
	err := t.Scan(fields(&team.Work, &manager), "SELECT work, manager FROM teams WHERE name = ?", name)
	if errors.Is(err, sql.ErrNoRows) {
		return Team{}, t.unknownTeam(name)
	}
	if err != nil {
		return Team{}, err
	}
	team.Members, err = t.peers("JOIN members ON peer = key WHERE team = ? ORDER BY members.rowid", name)
	for i := range team.Members {
		member := &team.Members[i]
		member.Online = member.alive()
		if member.key == manager {
			team.Manager = *member
		}
	}
	return team, err
}

func (t *tx) unknownTeam(name string) error {
	names, err := t.teamNames()
	if err != nil {
		return err
	}
	remedy := "create it"
	if len(names) > 0 {
		remedy += fmt.Sprintf(", or use one of %q", names[:min(len(names), 20)])
	}
	return refuse("there is no team %.40q; %s", name, remedy)
}

func includes(peers []Peer, key int64) bool {
	return slices.ContainsFunc(peers, func(p Peer) bool { return p.key == key })
}

func (s *Session) addressTeam(t *tx, name string, m *Message) ([]Peer, error) {
	team, err := s.team(t, name)
	switch {
	case err != nil:
		if peers, _ := t.named(s.scope, name); len(peers) > 0 { // If this fails, the first error stands.
			return nil, refuse("there is no team %.40q; for the peer with that name, leave out the @", name)
		}
		return nil, err
	case m.ExpectsReply:
		return nil, refuse("an ask goes to one peer; send to the team instead, or ask a member")
	case m.Team != "" && !sameTeam(m.Team, team.Name):
		return nil, OmitTeam.refuse("mail to @%s belongs to that team", name)
	case !includes(team.Members, s.key):
		return nil, refuse("you are not in team %q; join it first", name)
	case len(team.Members) == 1:
		return nil, refuse("nobody else is in team %q", name)
	}
	m.Team, m.via = team.Name, "@"+team.Name
	return slices.DeleteFunc(team.Members, func(p Peer) bool { return p.key == s.key }), nil
}

// teamWith is the team that the session's mail to peer belongs to: wanted, or else the only one that they share.
func (s *Session) teamWith(t *tx, peer Peer, wanted string) (string, error) {
	if wanted != "" {
		team, _ := s.team(t, wanted) // One that does not exist has no members.
		if !includes(team.Members, s.key) || !includes(team.Members, peer.key) {
			return "", OmitTeam.refuse("you and the recipient are not both in team %.40q", wanted)
		}
		return team.Name, nil
	}
	if !s.store.traits(peer.Party).Teams {
		return "", nil
	}
	shared, err := column[string](t, "SELECT team FROM members a JOIN members b USING (team) WHERE a.peer = ? AND b.peer = ? ORDER BY team", s.key, peer.key)
	if err != nil || len(shared) == 0 {
		return "", err
	}
	if len(shared) > 1 {
		return "", NameTeam.refuse("you share several teams with the recipient: %s", strings.Join(shared, ", "))
	}
	return shared[0], nil
}

// Crew is the team that a scope implies for a session that is in no other: all who are online in it.
type Crew struct {
	// Manager is the session itself, unless a variable names another. One that has never joined has only an ID.
	Manager Peer
	// Target is the manager's address as it was given.
	Target    string
	Coworkers []Peer
}

// Crew has no coworkers for a session without a scope.
func (s *Session) Crew() (Crew, error) {
	self, err := s.Self()
	if err != nil {
		return Crew{}, err
	}
	self.Online = true
	crew := Crew{Manager: self, Target: self.ID}
	if s.scope == "" {
		return crew, nil
	}
	target := cmp.Or(os.Getenv("AGENT_INTERCOM_MANAGER_TARGET"), os.Getenv("AGENT_INTERCOM_MANAGER_SESSION_ID"))
	if target != "" && os.Getenv("AGENT_INTERCOM_ROLE") != "manager" {
		manager, err := s.Resolve(target)
		if err != nil {
			manager = Peer{Party: Party{ID: target}}
		} else {
			manager.Online = manager.alive()
		}
		crew.Manager, crew.Target = manager, target
	}
	online, err := s.store.Peers(s.scope, false)
	crew.Coworkers = slices.DeleteFunc(online, func(p Peer) bool { return p.key == s.key || p.key == crew.Manager.key })
	return crew, err
}
