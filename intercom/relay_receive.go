package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"
	"strings"
)

// MaxMachineUnread is how many unread messages a peer may have from one machine, so that a flood leaves room for the others.
const MaxMachineUnread = MaxRemoteUnread / 2

// Receive stores mail from a machine, in one transaction, and returns a report for each envelope once all is on disk.
// A repeat is not stored again, and is reported as it stands. An envelope whose After has not arrived gets no report:
// its sender must send both again.
func (r *Relay) Receive(machine string, envelopes []Envelope) ([]Report, error) {
	if err := r.checkMachine(machine); err != nil {
		return nil, err
	}
	return written(r.store, func(t *tx) (reports []Report, err error) {
		t.durable = true // Also for a repeat, since the first may have been cut short before its flush.
		arrived := ""    // This is the id of the envelope before, if that is stored.
		for _, envelope := range envelopes {
			if envelope.After == arrived { // There is no need to look that one up.
				envelope.After = ""
			}
			report, err := r.receive(t, machine, envelope)
			if err != nil {
				return nil, err
			}
			if report.Progress == Delivered {
				arrived = report.ID
			}
			if report.Progress != "" {
				reports = append(reports, report)
			}
		}
		return reports, nil
	})
}

func (r *Relay) receive(t *tx, machine string, e Envelope) (Report, error) {
	if parseID(e.ID) == 0 {
		return Report{oneLine(e.ID, MaxID), Undelivered, "its id is not well formed"}, nil
	}
	if report, err := t.arrival(machine, e.ID); !errors.Is(err, sql.ErrNoRows) {
		return report, err
	}
	if taken, err := t.isLocalID(e.ID); taken || err != nil {
		return Report{e.ID, Undelivered, ErrConflict.Error()}, err
	}
	if e.After != "" {
		_, err := t.arrival(machine, e.After)
		if errors.Is(err, sql.ErrNoRows) {
			return Report{}, nil
		}
		if err != nil {
			return Report{}, err
		}
	}
	report := Report{ID: e.ID, Progress: Delivered}
	m, err := r.deliver(t, machine, e)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		report.Progress, report.Cause = Undelivered, refusal.Reason
	} else if err != nil {
		return Report{}, err
	}
	return report, t.Exec("INSERT INTO arrivals (id, machine, seq, cause, at) VALUES (?, ?, ?, ?, ?)", e.ID, machine, m.seq, report.Cause, t.now)
}

// isLocalID reports whether a message that was written on this machine has the id.
func (t *tx) isLocalID(id string) (bool, error) {
	var stored string
	var sentAt int64
	seq := parseID(id)
	err := t.Scan(fields(&stored, &sentAt), "SELECT id, sent_at FROM messages WHERE seq = ?", seq)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return storedID(stored, sentAt, seq) == id, err
}

// arrival is the report for a message that has come before, or fails with sql.ErrNoRows.
func (t *tx) arrival(machine, id string) (Report, error) {
	var sender, cause string
	var read bool
	// Only mail that was read is ever pruned.
	err := t.Scan(fields(&sender, &cause, &read), `SELECT machine, cause, ifnull((SELECT shown FROM messages WHERE seq = a.seq), 1)
		FROM arrivals a WHERE id = ?`, id)
	switch {
	case err != nil:
		return Report{}, err
	case sender != machine:
		return Report{id, Undelivered, ErrConflict.Error()}, nil
	case cause != "":
		return Report{id, Undelivered, cause}, nil
	case read:
		return Report{ID: id, Progress: Read}, nil
	}
	return Report{ID: id, Progress: Delivered}, nil
}

// deliver stores a new message. If it refuses one, it has changed no mail.
func (r *Relay) deliver(t *tx, machine string, e Envelope) (Message, error) {
	m, err := r.message(e)
	if err != nil {
		return Message{}, err
	}
	recipient, err := first(t.peers("WHERE box = ? AND transport = ''", e.To))
	if errors.Is(err, sql.ErrNoRows) {
		return Message{}, refuse("machine %s no longer has that peer", r.machine)
	}
	if err != nil {
		return Message{}, err
	}
	if recipient, err = t.successorOf(recipient); err != nil {
		return Message{}, err
	}
	original, err := t.repliedTo(m, machine)
	if err != nil {
		return Message{}, err
	}
	m.ReplyTo = original.ID
	answers := original.Open && original.To.Machine == machine && original.From.key == recipient.key && m.finishes(original)
	cancels := original.Open && m.Kind == Notice && m.Status == Cancelled
	if !answers && !cancels { // A full inbox must not keep an ask or task from ending. Such mail is bounded by what is open.
		if err := t.checkRoom(recipient, machine); err != nil {
			return Message{}, err
		}
	}
	sender, err := r.sender(t, machine, e.From)
	if err != nil {
		return Message{}, err
	}
	m.From, m.To = sender.Party, recipient.Party
	if !answers {
		m.Hops = max(m.Hops, 1)
	}
	switch {
	case answers:
		err = t.closeAnswered(original)
	case cancels:
		m.Quiet = m.Quiet || original.To.key == recipient.key && !original.Shown
		err = t.withdraw(original)
	case m.Kind == Notice && original.Open:
		err = t.takeStall(original, m.Status)
	case m.Kind == Notice && (m.Status == joinedTeam || m.Status == leftTeam):
		err = t.changeRemoteMembership(m)
	}
	if err != nil {
		return Message{}, err
	}
	if err := t.insert(&m); err != nil {
		return Message{}, err
	}
	return m, nil
}

// repliedTo finds the message that m replies to. It is the zero Message if there is none, if it has been pruned,
// or if it was neither from nor for the machine.
func (t *tx) repliedTo(m Message, machine string) (Message, error) {
	if m.ReplyTo == "" {
		return Message{}, nil
	}
	original, err := t.find(m.ReplyTo, ofMachine, machine)
	if IsUnknownMessage(err) {
		return Message{}, nil
	}
	return original, err
}

// takeStall records another machine's notice that the receiver of an open message has stopped. The notice also stands for
// the older open messages between the same two peers, so it ends the wait of an ask among them.
func (t *tx) takeStall(newest Message, status Status) error {
	if err := t.withdrawNotices(newest); err != nil || !newest.To.Remote() {
		return err
	}
	return t.Exec("INSERT OR REPLACE INTO stalls SELECT seq, ?2, ?3 FROM messages WHERE "+awaited+" AND +recipient = ?4 AND +seq < ?5",
		newest.From.key, status, t.now, newest.To.key, newest.seq)
}

// message checks an envelope as a local draft is checked, and returns it without its parties.
func (r *Relay) message(e Envelope) (Message, error) {
	draft := Draft{Text: e.Text, Kind: e.Kind, Options: e.Options, Attachments: e.Attachments, ExpectsReply: e.ExpectsReply, Quiet: e.Quiet}
	statuses := []Status{""}
	switch e.Kind {
	case Notice:
		draft.Kind, draft.ExpectsReply = Plain, false
		statuses = []Status{Blocked, Failed, Gone, Idle, Cancelled, joinedTeam, leftTeam}
	case Result:
		statuses = append(statuses, Completed, Failed)
	case Plain:
		statuses = append(statuses, ClosingText)
	}
	if err := draft.check(); err != nil {
		return Message{}, err
	}
	team, keeper := splitAddress(e.Team)
	switch {
	case !slices.Contains(statuses, e.Status):
		return Message{}, refuse("a %s cannot have the status %.40q", e.Kind, e.Status)
	case e.Team != "" && (!IsTeamName(team) || !isMachineName(keeper)):
		return Message{}, refuse("%.80q is no team's name", e.Team)
	case e.Thread != "" && parseID(e.Thread) == 0:
		return Message{}, refuse("%.80q is no thread's id", e.Thread)
	}
	m := draft.message()
	m.ID, m.Kind, m.Status, m.ReplyTo, m.Thread = e.ID, cmp.Or(e.Kind, Plain), e.Status, BareID(e.ReplyTo), e.Thread
	m.Hops, m.Chain = min(max(e.Hops, 0), maxDepth), min(max(e.Chain, 1), maxDepth)
	m.Team = strings.TrimSuffix(e.Team, "@"+r.machine)
	if e.ToTeam {
		m.via = "@" + m.Team
	}
	return m, nil
}

func (t *tx) checkRoom(recipient Peer, machine string) error {
	if recipient.Unread < MaxMachineUnread {
		return nil
	}
	theirs, err := value[int](t, `SELECT count(*) FROM messages INDEXED BY messages_unread CROSS JOIN peers ON key = sender
		WHERE recipient = ? AND read_at = 0 AND machine = ?`, recipient.key, machine)
	if err == nil && (theirs >= MaxMachineUnread || recipient.Unread >= MaxRemoteUnread) {
		return refuse("%q has %d unread messages, and must read some first", recipient.Name, recipient.Unread)
	}
	return err
}

// sender finds the peer that wrote an envelope. What the envelope says of it counts only if no roster has named it yet,
// since the envelope may be the older.
func (r *Relay) sender(t *tx, machine string, from RemotePeer) (Peer, error) {
	peer, err := t.remotePeer(machine, from.Key)
	if !errors.Is(err, sql.ErrNoRows) {
		return peer, err
	}
	known, err := t.countPeersOf(machine)
	if err != nil {
		return Peer{}, err
	}
	if known >= maxMachinePeers {
		return Peer{}, refuse("machine %s knows %d peers of that machine, which is the limit", r.machine, known)
	}
	return r.savePeer(t, machine, from)
}

func (t *tx) changeRemoteMembership(m Message) error {
	if !IsTeamName(m.Team) {
		return refuse("team %q is not kept on that machine", m.Team)
	}
	if _, err := t.team(m.Team); err != nil {
		return err
	}
	return t.changeMembership(m.Team, m.From.key, m.Status)
}
