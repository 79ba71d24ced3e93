package hub

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"agent-intercom/intercom/nats/wire"
)

// What one machine may send in a second. A relay puts many messages in one publish, and stays far below these.
const (
	maxBytes = 200 << 20
	// maxVetted bounds new rosters and consumers, each of which makes work for every other machine.
	maxVetted = 40
)

// maxPublishes is a variable for the tests, whose server may be too slow to take as many.
var maxPublishes = 10_000

const (
	rateCheck = 250 * time.Millisecond
	// barTime is how long a machine is kept out after it has gone over a limit.
	barTime = 10 * time.Second
	// vetPrefix turns a subject into the one on which the hub gets it first.
	vetPrefix = "vet."
	// answerPrefix does the same for JetStream's answer. The server lets no client name another account's reply subject.
	answerPrefix = "answer."
)

// budget is what a machine may still send.
type budget struct {
	publishes, bytes, vetted *rate.Limiter
	barredUntil              time.Time
}

func newBudget() budget {
	perSecond := func(limit int) *rate.Limiter { return rate.NewLimiter(rate.Limit(limit), 2*limit) }
	return budget{publishes: perSecond(maxPublishes), bytes: perSecond(maxBytes), vetted: perSecond(maxVetted)}
}

// enforceRates cuts off each machine that sends too much. The NATS server has no rate limit of its own.
func (h *hub) enforceRates() {
	h.mu.Lock()
	defer h.mu.Unlock()
	totals, _ := h.server.AccountStatz(&server.AccountStatzOptions{IncludeUnused: true}) // It has no error to give.
	for _, account := range totals.Accounts {
		before, total := h.received[account.Account], account.Received.MsgBytes
		h.received[account.Account] = total
		m, now := h.machines[strings.TrimPrefix(account.Account, accountName(""))], time.Now()
		if m == nil || m.account.Name != account.Account {
			continue
		}
		if !m.publishes.AllowN(now, int(total.Msgs-before.Msgs)) || !m.bytes.AllowN(now, int(total.Bytes-before.Bytes)) {
			h.log.Printf("%s went over the rate limit, and is kept out for %v", m.Name, barTime)
			m.barredUntil = now.Add(barTime)
			h.disconnect(h.connections(m.Name))
		}
	}
}

// vettedSubjects are those of a machine that pass through vet. Each ends in the machine's name.
func vettedSubjects(machine string) []string {
	return []string{wire.RosterSubject(machine), wire.CreateConsumer(wire.Rosters, machine), wire.CreateConsumer(wire.Mailbox(machine), machine)}
}

func (h *hub) subscribe() error {
	handlers := map[string]nats.MsgHandler{
		vetPrefix + ">":    h.vet,
		answerPrefix + ">": h.answer,
		wire.Arrivals:      h.notePresence,
		wire.Departures:    h.notePresence,
	}
	for subject, handler := range handlers {
		if _, err := h.conn.Subscribe(subject, handler); err != nil {
			return err
		}
	}
	return nil
}

// vet passes a request on to JetStream, which answers it. A consumer is made with the hub's settings, whatever the
// request says, since a consumer can deliver to any subject.
func (h *hub) vet(request *nats.Msg) {
	subject, body := strings.TrimPrefix(request.Subject, vetPrefix), request.Data
	name := wire.LastToken(subject)
	h.mu.Lock()
	m := h.machines[name]
	h.mu.Unlock()
	if m == nil || request.Reply == "" || !m.vetted.Allow() {
		return
	}
	for _, stream := range []string{wire.Rosters, wire.Mailbox(name)} {
		if subject == wire.CreateConsumer(stream, name) {
			body, _ = json.Marshal(struct { // Settings always marshal.
				Stream string                   `json:"stream_name"`
				Config jetstream.ConsumerConfig `json:"config"`
			}{stream, wire.ConsumerConfig(stream, name)})
		}
	}
	if err := h.conn.PublishRequest(subject, answerPrefix+request.Reply, body); err != nil {
		h.log.Printf("passing on a request of %s: %v", name, err)
	}
}

func (h *hub) answer(reply *nats.Msg) {
	if err := h.conn.Publish(strings.TrimPrefix(reply.Subject, answerPrefix), reply.Data); err != nil {
		h.log.Printf("passing on an answer: %v", err)
	}
}
