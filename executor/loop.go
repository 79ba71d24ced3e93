package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/grok"
	"agent-intercom/internal/excerpt"
)

// The causes of failure that are not Grok's.
const (
	CauseTimeout      grok.Cause = "timeout"
	CauseVerifyFailed grok.Cause = "verify_failed"
	CauseSandboxLimit grok.Cause = "sandbox_limit"
	CauseTestsChanged grok.Cause = "tests_changed"
	CauseProtected    grok.Cause = "protected_changed"
	CauseNotReadOnly  grok.Cause = "changed_during_review"
	CauseKilled       grok.Cause = "killed"
)

// The types of attempt.
const (
	firstAttempt      = "execute"
	fixAttempt        = "fix"
	correctionAttempt = "correction"
)

const (
	keptOutput      = 16_000 // of a verify run, in bytes
	commandNotFound = 127
)

// loop lets Grok work and verify judge, until verify passes or another round would not help.
func (p *process) loop(ctx context.Context, prompt string) error {
	if len(p.task.Attempts) == 0 { // A job that was parked goes on with its last.
		p.task.Attempts = []Attempt{{Type: firstAttempt}}
	}
	for {
		stopped := p.attempt(ctx, prompt)
		// The work may be done in spite of the turn limit, and verify can tell.
		if stopped != nil && grok.CauseOf(stopped) != grok.TurnLimit {
			return stopped
		}
		failed, err := p.verify(ctx)
		if err := cmp.Or(stopped, err, p.task.objection()); err != nil {
			return err
		}
		next := Attempt{Type: fixAttempt}
		switch fixes := p.task.fixes(); {
		case failed && fixes < p.task.Request.fixAttempts():
			prompt, next.VerifyFailure = fixPrompt(p.task.Verify), p.task.Verify.Output
		case p.corrected():
			prompt, next.Type = "", correctionAttempt
		case failed:
			return &grok.Failure{
				Cause: CauseVerifyFailed, Detail: fmt.Sprintf("Verify %s after %d fix rounds", p.task.Verify.Outcome(), fixes),
				Remedy: "Read verify.output, then guide Grok with continue_task or take the changes back with undo_task.",
			}
		default:
			return nil
		}
		// After the last verify run, the job's last snapshot does this.
		if p.task.Author == evidence.Verify {
			if err := cmp.Or(p.record(ctx, evidence.Worker), p.task.objection()); err != nil {
				return err
			}
		}
		p.task.Attempts = append(p.task.Attempts, next)
	}
}

// attempt runs turns until Grok ends one with no question to ask and no correction to take.
func (p *process) attempt(ctx context.Context, prompt string) error {
	for {
		message, err := p.turn(ctx, p.withCorrections(prompt))
		if err != nil {
			return err
		}
		question, asked := markedQuestion(message)
		if prompt = ""; asked {
			answer, err := p.ask(ctx, question)
			if err != nil {
				return err
			}
			prompt = answerPrompt(question, answer)
		} else if !p.corrected() {
			return nil
		}
	}
}

// turn is one run of Grok. It returns the closing message.
func (p *process) turn(ctx context.Context, prompt string) (string, error) {
	attempt := &p.task.Attempts[len(p.task.Attempts)-1]
	attempt.ExitCode = 1
	if err := p.credit(evidence.Worker); err != nil {
		return "", err
	}
	p.enter(Running, attempt.Type)
	timed, expire := context.WithCancelCause(ctx)
	defer expire(nil)
	p.clock = time.AfterFunc(p.task.Request.timeout(), func() {
		expire(&grok.Failure{Cause: CauseTimeout, Detail: "Grok ran out of time and was stopped", Remedy: "Go on with continue_task and a higher timeout_sec."})
	})
	started := time.Now()

	p.working.Unlock()
	turn, err := p.grok.Prompt(timed, prompt)
	expire(nil) // This ends a question that Grok no longer waits for.
	p.working.Lock()

	p.clock.Stop()
	attempt.Summary = turn.Message
	attempt.DurationMs += time.Since(started).Milliseconds()
	attempt.Usage.add(turn.Usage.NumTurns, turn.Usage.TotalTokens)
	if err == nil {
		attempt.ExitCode = 0
	}
	if turn.Limit != "" {
		p.task.warn("A command of Grok's failed. " + turn.Limit)
	}
	return turn.Message, err
}

// verify runs the verify command, if there is one. An error means that no fix could help.
func (p *process) verify(ctx context.Context) (failed bool, err error) {
	v := p.task.Verify
	if v == nil {
		return false, nil
	}
	if err := p.record(ctx, evidence.Verify); err != nil {
		return false, err
	}
	p.enter(Running, "verify: "+excerpt.Line(v.Command, 200))
	output := excerpt.New(keptOutput)
	timed, cancel := context.WithTimeout(ctx, p.task.Request.verifyTimeout())
	defer cancel()
	code, err := p.grok.Verify(timed, v.Command, output)
	*v = Verify{Command: v.Command, Ran: true, Output: output.String(), AttemptsUsed: v.AttemptsUsed + 1}
	switch {
	case err == nil:
		v.ExitCode = &code
	case errors.Is(err, context.DeadlineExceeded):
		v.TimedOut = true
	default:
		return false, err
	}
	p.journal.add(Event{Type: VerifyEvent, Text: v.Outcome() + "\n" + v.Output, Failed: !v.Passed()})
	if v.Passed() {
		return false, nil
	}
	if limit := p.plan.Explain(v.Output); limit != "" {
		return true, &grok.Failure{Cause: CauseSandboxLimit, Detail: "The sandbox seems to have stopped verify, so no fix was tried", Remedy: limit}
	}
	if code == commandNotFound {
		return true, &grok.Failure{Cause: grok.NoCommand, Detail: "Verify needs a command that does not exist", Remedy: "See verify.output: install it, or correct verify_command in continue_task."}
	}
	return true, nil
}
