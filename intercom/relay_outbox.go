package intercom

// maxOutboxBytes is the size of texts and attachments at which Outbox stops adding messages.
const maxOutboxBytes = 1 << 20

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

// Waiting lists the machines for which mail is in the outbox.
func (r *Relay) Waiting() ([]string, error) {
	// This runs at every change of the store. It steps from one machine to the next in the index, since DISTINCT
	// would go through all the mail that waits for a machine that is away.
	return read(r.store, func(t *tx) ([]string, error) {
		return column[string](t, `WITH RECURSIVE waiting(machine) AS (
				SELECT '' UNION ALL
				SELECT (SELECT min(outbox) FROM deliveries WHERE outbox != '' AND outbox > machine) FROM waiting WHERE machine IS NOT NULL)
			SELECT machine FROM waiting WHERE machine != ''`)
	})
}

// inOutbox selects the deliveries that wait for the machine ?1. Its first term lets SQLite use the partial index.
const inOutbox = "outbox != '' AND outbox = ?1"

// Outbox returns in order up to limit messages for a machine, and about 1 MiB. It starts after the message with this id,
// or at the first if none that waits has that id. A message waits until it is recorded as Delivered, Read or Undelivered.
func (r *Relay) Outbox(machine, afterID string, limit int) ([]Envelope, error) {
	return read(r.store, func(t *tx) ([]Envelope, error) {
		after, err := t.outboxPosition(machine, afterID)
		if err != nil {
			return nil, err
		}
		last, err := t.endOfBatch(machine, after, limit)
		if err != nil || last == 0 {
			return nil, err
		}
		mail, err := t.messages("WHERE seq IN (SELECT seq FROM deliveries WHERE "+inOutbox+" AND seq > ?2 AND seq <= ?3) ORDER BY seq", machine, after, last)
		if err != nil {
			return nil, err
		}
		if after == 0 {
			return r.envelopes(t, "", mail)
		}
		return r.envelopes(t, afterID, mail)
	})
}

// outboxPosition is the position of the message with this id if that waits for the machine, and otherwise zero.
// The id alone is not trusted: it may be from a store that has since been deleted or restored.
func (t *tx) outboxPosition(machine, id string) (int64, error) {
	return value[int64](t, "SELECT ifnull(max(seq), 0) FROM deliveries JOIN messages USING (seq) WHERE "+inOutbox+" AND seq = ?2 AND id = ?3",
		machine, parseID(id), id)
}

// endOfBatch is the position of the last message that Outbox returns, or zero if there is none. It loads no text.
func (t *tx) endOfBatch(machine string, after int64, limit int) (last int64, err error) {
	type sized struct{ seq, bytes int64 }
	waiting, err := rows(t, func(m *sized) []any { return fields(&m.seq, &m.bytes) },
		"SELECT seq, octet_length(text) + octet_length(attachments) FROM deliveries CROSS JOIN messages USING (seq) WHERE "+
			inOutbox+" AND deliveries.seq > ?2 ORDER BY deliveries.seq"+limitTo(3), machine, after, limit)
	var total int64
	for _, m := range waiting {
		last = m.seq
		total += m.bytes
		if total >= maxOutboxBytes {
			break
		}
	}
	return last, err
}

// envelopes wraps mail that follows the message with the id previous.
func (r *Relay) envelopes(t *tx, previous string, mail []Message) ([]Envelope, error) {
	parties := map[int64]Peer{}
	var envelopes []Envelope
	for _, m := range mail {
		for _, key := range []int64{m.From.key, m.To.key} {
			if _, known := parties[key]; known {
				continue
			}
			peer, err := t.peer(key)
			if err != nil {
				return nil, err
			}
			peer.Online = !peer.Remote() && peer.alive()
			parties[key] = peer
		}
		envelopes = append(envelopes, Envelope{ID: m.ID, After: previous, From: describe(parties[m.From.key]), To: parties[m.To.key].remoteID,
			Kind: m.Kind, Status: m.Status, Team: r.fullTeamName(m.Team), ToTeam: m.Team != "" && m.via == "@"+m.Team, ReplyTo: m.ReplyTo, Thread: m.Thread,
			Hops: m.Hops, Chain: m.Chain, ExpectsReply: m.ExpectsReply, Quiet: m.Quiet,
			Text: m.Text, Options: m.Options, Attachments: m.Attachments})
		previous = m.ID
	}
	return envelopes, nil
}

func (r *Relay) fullTeamName(name string) string {
	if _, machine := splitAddress(name); name != "" && machine == "" {
		return name + "@" + r.machine
	}
	return name
}

// MarkSent records as Sent the queued mail for a machine from one message to another. The first id may be empty.
func (r *Relay) MarkSent(machine, firstID, lastID string) error {
	return r.store.write(func(t *tx) error {
		last, err := t.outboxPosition(machine, lastID)
		if err != nil {
			return err
		}
		return t.Exec("UPDATE deliveries SET progress = ?2 WHERE "+inOutbox+" AND seq BETWEEN ?3 AND ?4 AND progress = ?5",
			machine, Sent, parseID(firstID), last, Queued)
	})
}
