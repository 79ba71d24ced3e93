package intercom

import (
	"io"
	"maps"
	"path/filepath"
	"sync"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/lock"
)

// Relay is the store as a transport uses it if one process carries all of this machine's mail to other machines that
// have a store like it. Peers there are online only while the relay is open. It is safe for concurrent use.
//
// Every machine name that is passed in must be one that the transport has authenticated. What comes with it is checked.
type Relay struct {
	store     *Store
	transport string
	machine   string
	lock      io.Closer

	mu sync.Mutex
	// teams are those of each machine's last roster, which may name peers that a later roster introduces.
	teams map[string][]RemoteTeam
}

// RelayLock is the path of the lock that an open Relay owns.
func RelayLock(root presence.Root, transport string) string {
	return filepath.Join(string(root), presence.FolderName(transport)+"-relay.lock")
}

// Relay opens the transport's relay, as the machine with this name. It fails with lock.ErrHeld if another process has.
func (s *Store) Relay(transport, machine string) (*Relay, error) {
	owned, err := lock.Own(RelayLock(s.root, transport))
	if err != nil {
		return nil, err
	}
	s.root.SignalChange()
	return &Relay{store: s, transport: transport, machine: machine, lock: owned, teams: map[string][]RemoteTeam{}}, nil
}

// Close takes the other machines' peers offline.
func (r *Relay) Close() {
	_ = r.lock.Close()
	r.store.root.SignalChange()
}

// ReportGone tells senders on other machines of each local receiver of an open ask or task that has gone.
// It takes the write lock only if there is news.
func (r *Relay) ReportGone() error {
	return r.store.reportGone(anyOpen+" AND f.machine != '' AND f.transport = ?1", r.transport)
}

// Forget ends the link to a machine, or for "" to all. Mail that waits for it fails, and the asks and tasks
// between here and there are closed, of which local senders are told.
func (r *Relay) Forget(machine string) error {
	const there = "(SELECT key FROM peers WHERE machine != '' AND transport = ?1 AND ?2 IN ('', machine))"
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.teams, func(name string, _ []RemoteTeam) bool { return machine == "" || name == machine })
	return r.store.write(func(t *tx) error {
		t.durable = true
		waiting, err := t.messagesWith(noBody, "WHERE read_at = 0 AND recipient IN "+there+" ORDER BY seq", r.transport, machine)
		if err != nil {
			return err
		}
		for _, m := range waiting {
			cause := "the machine is no longer linked"
			if m.Delivery.Progress == Sent {
				cause += ", and did not confirm that it had the message"
			}
			if err := t.advance(m, Report{Progress: Undelivered, Cause: cause}); err != nil {
				return err
			}
		}
		open, err := t.messagesWith(noBody, "WHERE open AND (sender IN "+there+" OR recipient IN "+there+")", r.transport, machine)
		if err != nil {
			return err
		}
		for _, m := range open {
			if err := t.abandon(m, "Cancelled: that machine is no longer linked."); err != nil {
				return err
			}
		}
		return t.forgetPeers(there, r.transport, machine)
	})
}

// CancelOpen closes the asks and tasks that had crossed before this machine was revoked, and tells both parties.
// The other machine has cancelled them already, unless it was away until this one had linked again.
func (r *Relay) CancelOpen() error {
	const text = "Cancelled, because a machine's link was revoked. It is linked again, so send anew what is still wanted."
	return r.store.write(func(t *tx) error {
		crossed, err := t.messagesWith(noBody, `WHERE open AND (f.machine != '' AND f.transport = ?1
			OR r.machine != '' AND r.transport = ?1 AND read_at != 0) ORDER BY seq`, r.transport)
		if err != nil {
			return err
		}
		for _, m := range crossed {
			if err := t.abandon(m, text); err != nil {
				return err
			}
			local, remote := m.localAndRemote()
			if err := t.tellCancelled(local, remote, m, text); err != nil {
				return err
			}
		}
		return nil
	})
}

// abandon closes an ask or task between machines, and tells the local party.
func (t *tx) abandon(m Message, text string) error {
	if err := t.withdraw(m); err != nil {
		return err
	}
	local, remote := m.localAndRemote()
	return t.tellCancelled(remote, local, m, text)
}

func (m Message) localAndRemote() (local, remote Party) {
	if m.To.Remote() {
		return m.From, m.To
	}
	return m.To, m.From
}

// tellCancelled tells a job only of its own question, since it would take any other notice for an instruction.
func (t *tx) tellCancelled(from, to Party, m Message, text string) error {
	if to.Role == Job && to.key != m.From.key {
		return nil
	}
	return t.insertNotice(Message{From: from, To: to, Kind: Notice, Status: Cancelled, Text: text}, m)
}
