package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"agent-intercom/executor"
	"agent-intercom/intercom"
)

// mailbox is the mail of a running job. A job that is not on the intercom has a nil mailbox, which asks nobody.
type mailbox struct {
	*executor.Peer
	stopListening func()

	mu    sync.Mutex
	asked map[string]sentQuestion // by the id of each ask
}

// sentQuestion is a question that went out by mail, with the job as it was then.
type sentQuestion struct {
	executor.Question
	job executor.Job
}

// withdraw closes the job's open ask.
func (m *mailbox) withdraw() {
	if m != nil {
		m.Withdraw()
	}
}

// listen hands over each message until stopListening.
func (m *mailbox) listen(receive func(intercom.Message)) {
	const quietMailDelay = 5 * time.Second // Mail past the hop limit does not end a wait, so it is found by looking again.
	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	listening.Go(func() {
		for ctx.Err() == nil {
			page, _, err := m.Session.Pending(ctx, intercom.Reading{MarkRead: true, Wait: quietMailDelay})
			if err != nil {
				select {
				case <-ctx.Done():
				case <-time.After(quietMailDelay):
					m.LogError(err)
				}
			}
			for _, message := range page {
				receive(message)
			}
		}
	})
	m.stopListening = func() {
		cancel()
		listening.Wait()
	}
}

// isFrom looks the ids up anew, since a Claude session changes its id with /clear.
func (m *mailbox) isFrom(message intercom.Message, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool {
		peer, err := m.Session.Resolve(id)
		return err == nil && peer.ID == message.From.ID
	})
}

// ask returns the askId, or "" if there is nobody to ask by mail.
func (m *mailbox) ask(job executor.Job, to string, q executor.Question, quiet bool) string {
	if m == nil || to == "" {
		return ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	receipts, err := m.Session.Send(intercom.Draft{To: to, Kind: intercom.NeedsAdvisor, Text: q.Text, Options: q.Options, Quiet: quiet})
	if err != nil {
		m.LogError(err)
		return ""
	}
	m.asked[receipts[0].ID] = sentQuestion{q, job}
	return "ask-" + receipts[0].ID
}

// answers reports whether the message is the first reply to one of the job's asks.
func (m *mailbox) answers(message intercom.Message) (sentQuestion, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	question, ok := m.asked[message.ReplyTo]
	delete(m.asked, message.ReplyTo)
	return question, ok
}

// reply closes an ask or task too. It leaves other jobs unanswered, or two could go on for ever.
func (m *mailbox) reply(to intercom.Message, text string) {
	if to.From.Role == intercom.Job {
		return
	}
	var status intercom.Status
	if to.Kind == intercom.Task {
		status = intercom.Failed
	}
	_, err := m.Session.Reply(intercom.Selector{ID: to.ID}, text, status)
	m.LogError(err)
}
