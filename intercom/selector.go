package intercom

import (
	"fmt"
	"slices"
	"strings"
)

// Selector picks the message to reply to or to cancel. Without an id it chooses among open asks and tasks:
// see pickOpen and pickAwaited.
type Selector struct {
	// ID is any form of a message's id.
	ID string
	// MustBeOpen refuses an ask that has been answered or cancelled. Otherwise the reply adds to its thread.
	MustBeOpen bool
	// Party is the address of the other party.
	Party string
	// Which is oldest or latest.
	Which string
	Team  string
}

func (s Selector) check() error {
	switch {
	case s.Which != "" && s.Which != "oldest" && s.Which != "latest":
		return refuse("which must be oldest or latest, not %.40q", s.Which)
	case s.Which != "" && s.ID != "":
		return OmitWhich.refuse("an id already names one message")
	}
	return nil
}

// namesTeam reports whether the other party is given as @team.
func (s Selector) namesTeam() bool { return strings.HasPrefix(strings.TrimSpace(s.Party), "@") }

// allowsTeam is false if the selector names a team, and m belongs to another or to none.
func (s Selector) allowsTeam(m Message) bool { return s.Team == "" || sameTeam(s.Team, m.Team) }

// otherParty is the peer that a selector names, or the zero Peer.
func (s *Session) otherParty(t *tx, selector Selector) (Peer, error) {
	if selector.Party == "" {
		return Peer{}, nil
	}
	return s.recipient(t, selector.Party)
}

// agrees refuses a selector whose id names m, but whose other fields do not.
func (s Selector) agrees(m Message, named Peer, relation string, actual Party) error {
	if named.key != 0 && named.key != actual.key && fold(named.Name) != fold(actual.Name) {
		return OmitSender.refuse("%s is %s %q, not %q", m.ID, relation, actual.Name, named.Name)
	}
	if !s.allowsTeam(m) {
		return OmitTeam.refuse("a reply keeps the team of its message, which is %q", m.Team)
	}
	return nil
}

// choose picks one of some open messages, oldest first, or refuses if more than one could be meant.
func (s Selector) choose(open []Message, relation string, party func(Message) Party) (Message, error) {
	noun, parties := open[0].noun(), partyNames(open, party)
	switch {
	case len(parties) > 1:
		return Message{}, ChooseSender.refuse("there are open %ss %s %s", noun, relation, strings.Join(parties, ", "))
	case len(open) > 1 && s.Which == "":
		return Message{}, ChooseMessage.refuse("there are %d open %ss %s %s", len(open), noun, relation, parties[0])
	}
	return s.among(open), nil
}

// among is the oldest of some messages, unless the selector asks for the latest.
func (s Selector) among(oldestFirst []Message) Message {
	if s.Which == "latest" {
		return oldestFirst[len(oldestFirst)-1]
	}
	return oldestFirst[0]
}

func senderOf(m Message) Party    { return m.From }
func recipientOf(m Message) Party { return m.To }

// partyNames names the first few distinct parties of some messages.
func partyNames(messages []Message, party func(Message) Party) (names []string) {
	for _, m := range messages {
		name := fmt.Sprintf("%q (id %s)", party(m).Name, party(m).ID)
		if len(names) < maxSuggestions && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
