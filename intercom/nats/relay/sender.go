package relay

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"agent-intercom/intercom/nats/wire"
)

const (
	// answerDelay lets answers gather, and travel with mail if there is any.
	answerDelay = 20 * time.Millisecond
	// A batch costs the hub and the receiver the same syncs whatever its size. So a batch that is not full is followed by
	// a pause in which the rest of a burst gathers: burstDelay for each of its messages, and at most longestBurstDelay.
	burstDelay        = 4 * time.Millisecond
	longestBurstDelay = 20 * time.Millisecond
	// The wait between checks of unconfirmed mail starts at firstRecheck, and that between tries at a full mailbox at
	// firstRetry. Each doubles up to longestWait.
	firstRecheck = time.Second
	firstRetry   = 10 * time.Millisecond
	longestWait  = 30 * time.Second
	// maxAnswers bounds what is kept for a machine that fetches nothing. It sends again what was not answered.
	maxAnswers = wire.MaxStored * maxEnvelopes
	// maxRate is how many messages a second are taken from one machine. Twice as many may come at once, so a full mailbox passes.
	maxRate = 5000
)

// sender fills one other machine's mailbox. Each machine has its own, so that a full mailbox holds up no other.
type sender struct {
	*exchange
	machine string
	// allowance is how much more is taken from the machine for now.
	allowance *rate.Limiter
	// news is raised when the store may have something for the machine, and answered when answers has.
	news, answered signal
	// arrived is raised when the machine has come online, and forgotten when it is no longer linked.
	arrived, forgotten signal

	// through is the last mail that has been published, and told the ids that were last published as read.
	through  string
	told     []string
	lastSize int
	// recheck fires while something that was published is not confirmed. oldest is the id of the first such message at the last check.
	recheck     <-chan time.Time
	recheckWait time.Duration
	oldest      string
	rewoundAt   time.Time

	answersMu sync.Mutex
	answers   batch
	// missing means that the machine has said that it lacks some mail.
	missing bool
}

func newSender(x *exchange, machine string) *sender {
	return &sender{exchange: x, machine: machine, allowance: rate.NewLimiter(maxRate, 2*maxRate),
		news: newSignal(), answered: newSignal(), arrived: newSignal(), forgotten: newSignal()}
}

// take queues the answer to a batch from the machine. missing means that the batch asked for our mail again.
func (s *sender) take(answer batch, missing bool) {
	s.answersMu.Lock()
	defer s.answersMu.Unlock()
	if len(s.answers.Reports)+len(s.answers.Heard) < maxAnswers {
		s.answers.Reports = append(s.answers.Reports, answer.Reports...)
		s.answers.Heard = append(s.answers.Heard, answer.Heard...)
	}
	s.answers.Missing = s.answers.Missing || answer.Missing
	s.missing = s.missing || missing
	if missing || !answer.empty() {
		s.answered.raise()
	}
}

func (s *sender) run() error {
	if !s.await(s.current) { // What was waiting may confirm mail, which then need not be sent again.
		return nil
	}
	if err := s.resume(); err != nil {
		return err
	}
	var answersDue <-chan time.Time
	for {
		var err error
		select {
		case <-s.ctx.Done():
			return nil
		case <-s.news:
			err = s.sendNext(false)
		case <-s.answered:
			if answersDue == nil {
				answersDue = time.After(answerDelay)
			}
		case <-answersDue:
			answersDue = nil
			err = s.sendNext(true)
		case <-s.arrived:
			s.startRechecks()
		case <-s.forgotten: // It matters only while a batch waits in deposit.
		case <-s.recheck:
			err = s.checkProgress()
		}
		if err != nil {
			return err
		}
	}
}

// resume goes on after the last batch that the server still holds. Without that, every new connection would put the
// same mail once more in the mailbox of a machine that is away.
func (s *sender) resume() error {
	defer s.startRechecks()
	data, held := s.lastSent(s.machine, fullBatch/8)
	if !held {
		return nil
	}
	last, _ := decodeBatch(data) // If it cannot be read, everything is sent again.
	s.through, s.told = last.Through, last.Read
	return s.mail.MarkSent(s.machine, "", s.through) // The relay that published it may have been killed before it could.
}

func (s *sender) startRechecks() {
	s.oldest, s.recheckWait, s.recheck = "", firstRecheck, time.After(firstRecheck)
}

// checkProgress sends everything again if the machine confirms nothing although its mailbox is empty.
// Then either the mail or the answer was lost.
func (s *sender) checkProgress() error {
	s.recheck = nil
	head, err := s.mail.Outbox(s.machine, "", 1)
	unconfirmed := s.unheard()
	if len(head) > 0 {
		unconfirmed = []string{head[0].ID}
	}
	if err != nil || len(unconfirmed) == 0 || !s.isPresent(s.machine) {
		return err
	}
	if unconfirmed[0] != s.oldest {
		s.startRechecks()
		s.oldest = unconfirmed[0]
		return nil
	}
	if _, held := s.lastSent(s.machine, s.lastSize); !held {
		s.rewind()
	}
	s.recheckWait = min(2*s.recheckWait, longestWait)
	s.recheck = time.After(s.recheckWait)
	return nil
}

func (s *sender) rewind() {
	s.through, s.told, s.rewoundAt = "", nil, time.Now()
	s.news.raise()
}

// unheard has the ids of the machine's mail that has been read here, until the machine has heard so.
func (s *sender) unheard() []string {
	if latest := s.local.latest.Load(); latest != nil {
		return latest.read[s.machine]
	}
	return nil
}

// sendNext publishes one batch, if there is anything to say. Answers alone make one only when they are due.
func (s *sender) sendNext(answersDue bool) (err error) {
	if s.isUnlinked(s.machine) {
		return nil
	}
	s.rewindIfAsked()
	b := batch{Through: s.through}
	if b.Mail, err = s.mail.Outbox(s.machine, s.through, maxEnvelopes); err != nil {
		return err
	}
	if read := s.unheard(); slices.ContainsFunc(read, func(id string) bool { return !slices.Contains(s.told, id) }) {
		b.Read = read // All of them, so that resume finds the whole list in one batch.
	}
	if answersDue || !b.empty() {
		s.addAnswers(&b)
	}
	if b.empty() {
		return nil
	}
	data := b.encode()
	if stored, err := s.deposit(data); !stored {
		return err
	}
	s.through, s.lastSize = b.Through, len(data)
	if b.Read != nil {
		s.told = b.Read
	}
	if s.recheck == nil && len(b.Mail)+len(b.Read) > 0 {
		s.startRechecks()
	}
	if len(b.Mail) == 0 {
		return nil
	}
	if err := s.mail.MarkSent(s.machine, b.Mail[0].ID, b.Through); err != nil {
		return err
	}
	if len(b.Mail) < maxEnvelopes && len(data) < fullBatch/2 {
		time.Sleep(min(time.Duration(len(b.Mail))*burstDelay, longestBurstDelay))
	}
	s.news.raise() // More may be waiting.
	return nil
}

// rewindIfAsked heeds Missing at most once a second, since every batch that follows a lost one gets that answer.
func (s *sender) rewindIfAsked() {
	s.answersMu.Lock()
	defer s.answersMu.Unlock()
	if s.missing && time.Since(s.rewoundAt) > firstRecheck {
		s.rewind()
	}
	s.missing = false
}

func (s *sender) addAnswers(b *batch) {
	s.answersMu.Lock()
	defer s.answersMu.Unlock()
	reports, heard := min(len(s.answers.Reports), maxReports), min(len(s.answers.Heard), maxReports)
	b.Reports, b.Heard, b.Missing = s.answers.Reports[:reports], s.answers.Heard[:heard], s.answers.Missing
	s.answers = batch{Reports: s.answers.Reports[reports:], Heard: s.answers.Heard[heard:]}
	if !s.answers.empty() {
		s.answered.raise()
	}
}

// deposit publishes a batch, and waits for as long as the mailbox is full or missing. It gives up if the machine
// is unlinked meanwhile: the mail has then gone back to its senders, and must not arrive if the machine links again.
func (s *sender) deposit(data []byte) (stored bool, err error) {
	for wait := firstRetry; ; wait = min(2*wait, longestWait) {
		err := s.publish(wire.MailSubject(s.machine, s.link.Machine), data, jetstream.WithRetryAttempts(0))
		if _, refused := errors.AsType[*jetstream.APIError](err); !refused && !errors.Is(err, jetstream.ErrNoStreamResponse) {
			return err == nil, err
		}
		retry := time.After(wait)
		if !isMailboxFull(err) {
			s.store.LogFault("sending to machine "+s.machine, err)
		} else if !s.isPresent(s.machine) {
			retry = nil // Only the machine can make room.
		}
		select {
		case <-retry:
		case <-s.arrived:
			wait = firstRetry
			s.startRechecks()
		case <-s.forgotten:
			s.news.raise() // It may have linked again already.
			return false, nil
		case <-s.ctx.Done():
			return false, s.explain(err)
		}
	}
}
