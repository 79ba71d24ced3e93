package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
)

// mailbox is a job as a peer. Mail only adds to what task_status and continue_task can do, so a
// failure goes to the job's log and stops nothing, and a nil mailbox does nothing.
type mailbox struct {
	session *intercom.Session
	journal *journal

	stopListening func()

	mu    sync.Mutex
	asked map[string]Job // by the id of each ask, the job as it was then
}

func openMailbox(ctx context.Context, job Job, r Request, journal *journal) (*mailbox, error) {
	store, err := intercom.Open(ctx, host.StateDir())
	if err != nil {
		return nil, err
	}
	session, err := store.Join(intercom.Identity{ID: job.Name(), Scope: r.Scope, Host: host.Job, Cwd: job.Cwd, Model: r.Model})
	if err != nil {
		store.Close()
		return nil, err
	}
	m := &mailbox{session: session, journal: journal, stopListening: func() {}, asked: map[string]Job{}}
	if job.Prompt != "" {
		_, err = session.SetSummary(job.Prompt)
		m.check(err)
	}
	return m, nil
}

func (m *mailbox) close() {
	m.session.Close()
	m.session.Store().Close()
}

func (m *mailbox) check(err error) {
	if err != nil {
		m.journal.add(Event{Type: StepEvent, Text: "intercom: " + err.Error(), Failed: true})
	}
}

// listen hands over each message until stopListening.
func (m *mailbox) listen(receive func(intercom.Message)) {
	const quietMailDelay = 5 * time.Second // Mail past the hop limit ends no wait.
	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	listening.Go(func() {
		for ctx.Err() == nil {
			page, _, err := m.session.Pending(ctx, intercom.Reading{MarkRead: true, Wait: quietMailDelay})
			if err != nil && sleep(ctx, quietMailDelay) == nil {
				m.check(err)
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
		peer, err := m.session.Resolve(id)
		return err == nil && peer.ID == message.From.ID
	})
}

// ask returns the askId, or "" if there is nobody to ask by mail.
func (m *mailbox) ask(job Job, to string, q Question, quiet bool) string {
	if m == nil || to == "" {
		return ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	receipts, err := m.session.Send(intercom.Draft{To: to, Kind: intercom.NeedsAdvisor, Text: q.Text, Options: q.Options, Quiet: quiet})
	if m.check(err); err != nil {
		return ""
	}
	m.asked[receipts[0].ID] = job
	return "ask-" + receipts[0].ID
}

// withdraw closes the job's open ask, also one that a dead process left.
func (m *mailbox) withdraw() {
	if m != nil {
		m.check(m.session.Withdraw())
	}
}

// answers reports whether the message is the first reply to one of the job's asks.
func (m *mailbox) answers(message intercom.Message) (Job, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	job, ok := m.asked[message.ReplyTo]
	delete(m.asked, message.ReplyTo)
	return job, ok
}

// reply closes an ask or task too. It leaves other jobs unanswered, or two could go on for ever.
func (m *mailbox) reply(to intercom.Message, text string) {
	if to.From.Host == host.Job {
		return
	}
	var status intercom.Status
	if to.Kind == intercom.Task {
		status = intercom.Failed
	}
	_, err := m.session.Reply(intercom.Selector{ContextID: to.ID}, text, status)
	m.check(err)
}

// announce tells the caller how the job ended, or that it has parked.
func (m *mailbox) announce(s *Store, job Job) {
	if job.Caller == "" {
		return
	}
	t, err := s.loadTask(job.ID)
	m.check(err)
	draft := intercom.Draft{To: job.Caller, Kind: intercom.Result, Status: intercom.Failed, Text: digest(job, t, s.report(job.ID))}
	switch job.State {
	case Completed:
		draft.Status = intercom.Completed
	case Parked:
		draft.Kind, draft.Status = intercom.Plain, ""
	}
	_, err = m.session.Send(draft)
	m.check(err)
}

func digest(job Job, t task, report *evidence.Report) string {
	lines := []string{fmt.Sprintf("%s %s: %s", job.Name(), job.State, job.Prompt)}
	if job.State == Parked {
		lines = append(lines, "No answer came in time. Only continue_task resumes it. It asks: "+t.Question.String())
	}
	if job.Error != "" {
		lines = append(lines, "Error: "+job.Error)
	}
	if report != nil {
		lines = append(lines, "Changed files: "+cmp.Or(excerpt.List(report.Paths()), "none"))
		if len(report.TestsChanged) > 0 {
			lines = append(lines, "Existing tests changed: "+excerpt.List(report.TestsChanged))
		}
		if len(report.PutBack) > 0 {
			lines = append(lines, "Changed by the job, and put back: "+excerpt.List(report.PutBack))
		}
		if job.Fate == Unapplied && len(report.Changes) > 0 {
			lines = append(lines, "The changes are in a private copy: use apply_task or undo_task.")
		}
	}
	if t.Verify != nil {
		lines = append(lines, "Verify "+t.Verify.Outcome())
	}
	if len(t.Attempts) > 0 {
		lines = append(lines, "Grok says: "+excerpt.Line(t.Attempts[len(t.Attempts)-1].Summary, 500))
	}
	lines = append(append(lines, t.Warnings...), "For the evidence, call task_status with job_id "+job.Name())
	return excerpt.Of(strings.Join(lines, "\n"), keptOutput)
}
