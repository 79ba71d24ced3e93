package intercom

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"sync"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/lock"
)

// maxOutboxBytes is the size of texts at which Outbox stops adding messages.
const maxOutboxBytes = 1 << 20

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

// Envelope is a message between machines.
type Envelope struct {
	ID string `json:"id"`
	// After is the id of the message before this one in the outbox, which must arrive first. It is empty in the first.
	After string     `json:"after,omitempty"`
	From  RemotePeer `json:"from"`
	// To is the recipient's Key.
	To     string `json:"to"`
	Kind   Kind   `json:"kind"`
	Status Status `json:"status,omitempty"`
	// Team always ends in the @machine that keeps it. ToTeam means that the message was sent to all of it.
	Team         string       `json:"team,omitempty"`
	ToTeam       bool         `json:"toTeam,omitempty"`
	ReplyTo      string       `json:"replyTo,omitempty"`
	Thread       string       `json:"thread,omitempty"`
	Hops         int          `json:"hops"`
	Chain        int          `json:"chain"`
	ExpectsReply bool         `json:"expectsReply,omitempty"`
	Quiet        bool         `json:"quiet,omitempty"`
	Text         string       `json:"text"`
	Options      []string     `json:"options,omitempty"`
	Attachments  []Attachment `json:"attachments,omitempty"`
}

// Report says how far a message has got: Sent, Delivered, Read, or Undelivered with a Cause.
type Report struct {
	ID       string   `json:"id"`
	Progress Progress `json:"progress"`
	Cause    string   `json:"cause,omitempty"`
}

// Waiting lists the machines for which mail is in the outbox.
func (r *Relay) Waiting() ([]string, error) {
	return read(r.store, func(t *tx) ([]string, error) {
		return column[string](t, "SELECT DISTINCT outbox FROM deliveries WHERE outbox != ''")
	})
}

// Outbox returns in order up to limit messages for a machine, and about 1 MiB, from the start or after the one with
// this id. A message stays in the outbox until it is recorded as Delivered, Read or Undelivered.
func (r *Relay) Outbox(machine, afterID string, limit int) ([]Envelope, error) {
	const waiting = "FROM deliveries WHERE outbox != '' AND outbox = ?1 AND "
	return read(r.store, func(t *tx) (envelopes []Envelope, err error) {
		after := parseID(afterID)
		positions, err := column[int64](t, "SELECT seq "+waiting+"seq > ?2 ORDER BY seq LIMIT ?3", machine, after, limit)
		if err != nil || len(positions) == 0 {
			return nil, err
		}
		previous, err := value[string](t, "SELECT ifnull(max(id), '') FROM messages WHERE seq = (SELECT max(seq) "+waiting+"seq <= ?2)", machine, after)
		if err != nil {
			return nil, err
		}
		size := 0
		for _, seq := range positions {
			envelope, err := r.envelope(t, seq)
			if err != nil {
				return nil, err
			}
			envelope.After, previous = previous, envelope.ID
			envelopes = append(envelopes, envelope)
			size += envelope.textBytes()
			if size >= maxOutboxBytes {
				break
			}
		}
		return envelopes, nil
	})
}

func (r *Relay) envelope(t *tx, seq int64) (Envelope, error) {
	m, err := first(t.messages("WHERE seq = ?", seq))
	if err != nil {
		return Envelope{}, err
	}
	sender, err := t.peer(m.From.key)
	if err != nil {
		return Envelope{}, err
	}
	to, err := value[string](t, "SELECT remote_id FROM peers WHERE key = ?", m.To.key)
	sender.Online = sender.alive()
	return Envelope{ID: m.ID, From: describe(sender), To: to, Kind: m.Kind, Status: m.Status,
		Team: r.fullTeamName(m.Team), ToTeam: m.Team != "" && m.via == "@"+m.Team, ReplyTo: m.ReplyTo, Thread: m.Thread,
		Hops: m.Hops, Chain: m.Chain, ExpectsReply: m.ExpectsReply, Quiet: m.Quiet,
		Text: m.Text, Options: m.Options, Attachments: m.Attachments}, err
}

func (e Envelope) textBytes() int {
	size := len(e.Text)
	for _, a := range e.Attachments {
		size += len(a.Content)
	}
	return size
}

func (r *Relay) fullTeamName(name string) string {
	if _, machine := splitAddress(name); name != "" && machine == "" {
		return name + "@" + r.machine
	}
	return name
}

// steps orders what can be recorded. Nothing follows Undelivered, nor does it follow Delivered.
var steps = map[Progress]int{Queued: 1, Sent: 2, Delivered: 3, Undelivered: 3, Read: 4}

// Record stores how far mail to a machine has got. It ignores a report that is no step forward, or is about
// other mail. The sender of a refused message is told by a notice.
func (r *Relay) Record(machine string, reports []Report) error {
	return r.store.write(func(t *tx) error {
		for _, report := range reports {
			found, err := t.messagesWith(noBody, "WHERE seq = ? AND m.id = ? AND r.machine = ?", parseID(report.ID), report.ID, machine)
			if err != nil {
				return err
			}
			for _, m := range found {
				if err := t.advance(m, report); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (t *tx) advance(m Message, report Report) error {
	if m.Delivery.Progress == Undelivered || steps[report.Progress] <= steps[m.Delivery.Progress] {
		return nil
	}
	m.Delivery = Delivery{Progress: report.Progress}
	if report.Progress != Undelivered {
		return t.saveDelivery(m)
	}
	m.Delivery.Cause = oneLine(report.Cause, MaxSummary)
	if err := t.saveDelivery(m); err != nil || m.Kind == Notice || m.From.Role == Job {
		return err
	}
	text := fmt.Sprintf("Your %s was not delivered: %s", m.noun(), m.Delivery.Cause)
	return t.insertNotice(Message{From: m.To, To: m.From, Kind: Notice, Status: Refused, Text: text}, m)
}

// Unreported returns for each machine up to limit of its messages that have been read here and not yet Reported.
func (r *Relay) Unreported(limit int) (map[string][]Report, error) {
	type arrival struct{ machine, id string }
	found, err := read(r.store, func(t *tx) ([]arrival, error) {
		// Each machine has its own limit, so that one that is away does not hold up the reports for the others.
		return rows(t, func(a *arrival) []any { return fields(&a.machine, &a.id) }, `SELECT machine, id FROM
			(SELECT machine, id, row_number() OVER (PARTITION BY machine) AS place FROM arrivals WHERE report) WHERE place <= ?`, limit)
	})
	reports := map[string][]Report{}
	for _, a := range found {
		reports[a.machine] = append(reports[a.machine], Report{ID: a.id, Progress: Read})
	}
	return reports, err
}

// Reported records that a machine has heard that these messages were read.
func (r *Relay) Reported(machine string, ids []string) error {
	return r.store.write(func(t *tx) error {
		return t.Exec("UPDATE arrivals SET report = 0 WHERE id IN (SELECT value FROM json_each(?)) AND +machine = ?", jsonText(ids), machine)
	})
}

// Notice tells senders on other machines of each local receiver of an open ask or task that has gone.
// It takes the write lock only if there is news.
func (r *Relay) Notice() error {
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
			if err := t.abandon(m); err != nil {
				return err
			}
		}
		return t.forgetPeers(there, r.transport, machine)
	})
}

// abandon closes an ask or task whose other party's machine is no longer linked, and tells the local party.
func (t *tx) abandon(m Message) error {
	if err := t.withdraw(m); err != nil {
		return err
	}
	notice := Message{From: m.From, To: m.To, Kind: Notice, Status: Cancelled, Text: "Cancelled: that machine is no longer linked."}
	if m.To.Remote() {
		notice.From, notice.To = m.To, m.From
	}
	if notice.To.Role == Job {
		return nil
	}
	return t.insertNotice(notice, m)
}
