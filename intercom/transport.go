package intercom

import "sync"

// Transport carries mail to and from remote peers: those that have not joined this store themselves.
// Its side of the store is a Gateway, if each session has a connection of its own, or else the machine's Relay.
type Transport interface {
	Traits() Traits
	// Connect is called for each session that joins, be it an agent, a shell command or a job.
	// The session cannot be used until it returns.
	Connect(*Session) Link
}

// SettingsChecker is a Transport that has variables of its own.
type SettingsChecker interface {
	// CheckSettings refuses a variable with a wrong value. The error starts with the variable's name.
	CheckSettings() error
}

// Traits are the fixed facts about a transport.
type Traits struct {
	// Name is stored with the transport's peers, and shown as their origin.
	Name string
	// Tasks means that its peers can end a task, and understand notices.
	Tasks bool
	// Teams means that its peers expect mail to carry the team that both parties are in.
	Teams bool
}

// Link is one session's use of a transport. Its methods may be called concurrently.
type Link interface {
	// Check refuses a message that the transport cannot carry. The store is locked meanwhile, so Check must not use it.
	Check(Message) error
	// Wake says that new mail is stored for the transport's peers.
	Wake()
	// Look lets the link notice a change outside, without a timer of its own. A server calls it twice a second.
	Look()
	// State says whether the link is up, and if not why. It is empty while the transport is not in use.
	State() string
	// Close ends the link. It may first wait a moment for mail to leave.
	Close()
}

// openLinks are the links of a process's sessions, each with the traits of its transport.
type openLinks struct {
	mu  sync.Mutex
	all map[*Session][]openLink
}

type openLink struct {
	Link
	Traits
}

func (l *openLinks) of(session *Session) []openLink {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all[session]
}

func (l *openLinks) add(session *Session, link openLink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.all == nil {
		l.all = map[*Session][]openLink{}
	}
	l.all[session] = append(l.all[session], link)
}

func (l *openLinks) remove(session *Session) []openLink {
	l.mu.Lock()
	defer l.mu.Unlock()
	removed := l.all[session]
	delete(l.all, session)
	return removed
}

func (l *openLinks) wake(transport string) {
	var woken []Link
	l.mu.Lock()
	for _, links := range l.all {
		for _, link := range links {
			if link.Name == transport {
				woken = append(woken, link)
			}
		}
	}
	l.mu.Unlock()
	for _, link := range woken {
		link.Wake()
	}
}

func (s *Session) connect() {
	for _, transport := range s.store.transports {
		s.store.links.add(s, openLink{transport.Connect(s), transport.Traits()})
	}
}

// Look lets the session's transports notice what has changed outside, such as a broker that has started.
func (s *Session) Look() {
	for _, link := range s.store.links.of(s) {
		link.Look()
	}
}

// LinkStates has the State of each transport that is in use, by its name.
func (s *Session) LinkStates() map[string]string {
	states := map[string]string{}
	for _, link := range s.store.links.of(s) {
		if state := link.State(); state != "" {
			states[link.Name] = state
		}
	}
	return states
}

// checkLink refuses a message for a remote peer that the session's transport cannot carry.
func (s *Session) checkLink(recipient Peer, m Message) error {
	if !recipient.Remote() {
		return nil
	}
	for _, link := range s.store.links.of(s) {
		if link.Name != recipient.Transport {
			continue
		}
		if err := link.Check(m); err != nil {
			return refuse("mail to %q is refused: %v", recipient.Name, err)
		}
		return nil
	}
	return refuse("%q is reached through the transport %q, which this program does not have", recipient.Name, recipient.Transport)
}

// traits says what a party's mail can hold. A local peer takes everything, and so does one on another machine.
func (s *Store) traits(party Party) Traits {
	for _, transport := range s.transports {
		if traits := transport.Traits(); traits.Name == party.Transport {
			return traits
		}
	}
	ours := !party.Remote() || party.Machine != ""
	return Traits{Name: party.Transport, Tasks: ours, Teams: ours}
}
