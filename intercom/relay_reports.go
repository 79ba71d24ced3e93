package intercom

import "fmt"

// Report is the receiving machine's word on a message: Delivered, Read, or Undelivered with a Cause.
type Report struct {
	ID       string   `json:"id"`
	Progress Progress `json:"progress"`
	Cause    string   `json:"cause,omitempty"`
}

// steps orders the states of mail to a machine. A message only moves to a higher step, and Undelivered is final.
var steps = map[Progress]int{Queued: 1, Sent: 2, Delivered: 3, Undelivered: 3, Read: 4}

// ReadReports are the reports that the messages with these ids have been read.
func ReadReports(ids []string) []Report {
	reports := make([]Report, len(ids))
	for i, id := range ids {
		reports[i] = Report{ID: id, Progress: Read}
	}
	return reports
}

// Record stores how far mail to a machine has got. It ignores a report that is no step forward, or is about
// other mail. The sender of a refused message is told by a notice.
//
// Only a refusal is flushed to disk. If a power cut loses the rest, the history shows an earlier step, or the mail
// is sent again and the other machine drops the repeat.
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
	t.durable = true
	if err := t.saveDelivery(m); err != nil {
		return err
	}
	if m.Kind == Notice || m.From.Role == Job && !m.Open { // A job takes any notice but one about its question for an instruction.
		return nil
	}
	text := fmt.Sprintf("Your %s was not delivered: %s", m.noun(), m.Delivery.Cause)
	return t.insertNotice(Message{From: m.To, To: m.From, Kind: Notice, Status: Refused, Text: text}, m)
}

// Unreported returns for each machine the ids of up to limit of its messages that have been read here and not yet Reported.
func (r *Relay) Unreported(limit int) (map[string][]string, error) {
	type arrival struct{ machine, id string }
	found, err := read(r.store, func(t *tx) ([]arrival, error) {
		// Each machine has its own limit, so that one that is away does not hold up the reports for the others.
		return rows(t, func(a *arrival) []any { return fields(&a.machine, &a.id) }, `SELECT machine, id FROM
			(SELECT machine, id, row_number() OVER (PARTITION BY machine) AS place FROM arrivals WHERE report) WHERE place <= ?`, limit)
	})
	ids := map[string][]string{}
	for _, a := range found {
		ids[a.machine] = append(ids[a.machine], a.id)
	}
	return ids, err
}

// Reported records that a machine has heard that these messages were read.
func (r *Relay) Reported(machine string, ids []string) error {
	return r.store.write(func(t *tx) error {
		return t.Exec("UPDATE arrivals SET report = 0 WHERE id IN (SELECT value FROM json_each(?)) AND +machine = ?", jsonText(ids), machine)
	})
}
