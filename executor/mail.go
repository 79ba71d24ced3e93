package executor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/tools/words"
	"agent-intercom/intercom"
	"agent-intercom/intercom/transports"
	"agent-intercom/internal/excerpt"
)

// Peer is a job's presence on the intercom. Mail only adds to what a caller can do through the store,
// so a failure goes to the job's log and stops nothing.
type Peer struct {
	Session *intercom.Session
	journal *journal
}

func (s *Store) joinIntercom(ctx context.Context, job Job, r Request, journal *journal) (*Peer, error) {
	store, err := transports.Open(ctx, s.state)
	if err != nil {
		return nil, err
	}
	session, err := store.Join(intercom.Identity{ID: job.Name(), Scope: r.Scope, Role: intercom.Job, Cwd: job.Cwd, Model: r.Model})
	if err != nil {
		store.Close()
		return nil, err
	}
	p := &Peer{Session: session, journal: journal}
	if job.Prompt != "" {
		_, err = session.SetSummary(job.Prompt)
		p.LogError(err)
	}
	return p, nil
}

func (p *Peer) close() {
	p.Session.Close()
	p.Session.Store().Close()
}

// LogError writes a failure of mail to the job's log. It does nothing if err is nil.
func (p *Peer) LogError(err error) {
	if err != nil {
		p.journal.add(Event{Type: StepEvent, Text: "intercom: " + err.Error(), Failed: true})
	}
}

// Withdraw closes the job's open ask, also one that a dead process left.
func (p *Peer) Withdraw() {
	p.LogError(p.Session.Withdraw())
}

// WordsFor gives the words for remedies in mail to a peer: commands for a shell, and else tools.
func (p *Peer) WordsFor(id string) remedy.Words {
	if peer, err := p.Session.Resolve(id); err == nil && peer.Role == intercom.Shell {
		return words.Shell
	}
	return words.Remedies
}

// announce tells the caller how the job ended, or that it has parked.
func (p *Peer) announce(s *Store, job Job) {
	if job.Caller == "" {
		return
	}
	t, err := s.loadTask(job.ID)
	p.LogError(err)
	draft := intercom.Draft{To: job.Caller, Kind: intercom.Result, Status: intercom.Failed, Text: digest(job, t, s.report(job.ID), p.WordsFor(job.Caller))}
	switch job.State {
	case Completed:
		draft.Status = intercom.Completed
	case Parked:
		draft.Kind, draft.Status = intercom.Plain, ""
	}
	_, err = p.Session.Send(draft)
	p.LogError(err)
}

// digest is a job's result in short, as the text of a message.
func digest(job Job, t Task, report *evidence.Report, wording remedy.Words) string {
	lines := []string{fmt.Sprintf("%s %s: %s", job.Name(), job.State, job.Prompt)}
	if job.State == Parked {
		lines = append(lines, wording.Say("No answer came in time.", remedy.ResumeParked.With(job.Name()))+" It asks: "+t.Question.String())
	}
	if job.Error != "" {
		lines = append(lines, "Error: "+job.Worded(wording).Error)
	}
	if report != nil {
		lines = append(lines, "Changed files: "+cmp.Or(excerpt.List(report.Paths()), "none"))
		if len(report.TestsChanged) > 0 {
			lines = append(lines, "Existing tests changed: "+excerpt.List(report.TestsChanged))
		}
		if len(report.PutBack) > 0 {
			lines = append(lines, "Changed by the job, and put back: "+excerpt.List(report.PutBack))
		}
		if job.ChangeState == Unapplied && len(report.Changes) > 0 && len(report.Unresolved) == 0 {
			lines = append(lines, wording.Say("The changes are in a private copy.", remedy.ApplyOrUndo.With(job.Name())))
		}
	}
	if t.Verify != nil {
		lines = append(lines, "Verify "+t.Verify.Outcome())
	}
	if last := len(t.Attempts) - 1; last >= 0 && t.Attempts[last].Summary != "" {
		lines = append(lines, "Grok says: "+excerpt.Line(t.Attempts[last].Summary, 500))
	}
	lines = append(lines, warnings(job, t, report, wording)...)
	lines = append(lines, wording.Say("", remedy.SeeEvidence.With(job.Name())))
	return excerpt.Of(strings.Join(lines, "\n"), KeptOutput)
}
