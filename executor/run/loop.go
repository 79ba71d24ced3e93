package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/worker"
)

// loop lets Grok work and verify judge, until verify passes or another round would not help.
func (p *process) loop(ctx context.Context, prompt string) error {
	if len(p.Task.Attempts) == 0 { // A job that was parked goes on with its last attempt.
		p.Task.Attempts = []executor.Attempt{{Type: executor.FirstAttempt}}
	}
	for hasWork := prompt != ""; ; hasWork = true {
		var stopped error
		if hasWork { // A refresh that met no clash needs only verify.
			stopped = p.attempt(ctx, prompt)
		}
		// The work may be done in spite of the turn limit, and verify can tell.
		if stopped != nil && worker.CauseOf(stopped) != worker.TurnLimit {
			return stopped
		}
		failed, err := p.verify(ctx)
		if err := cmp.Or(stopped, err, p.Task.Objection()); err != nil {
			return err
		}
		next := executor.Attempt{Type: executor.FixAttempt}
		switch fixes := p.Task.Fixes(); {
		case failed && fixes < p.Task.Request.MaxFixes():
			prompt, next.VerifyFailure = fixPrompt(p.Task.Verify, p.Task.Request.AllowTestChanges), p.Task.Verify.Output
			if !hasWork {
				prompt = refreshPrompt(p.refreshed) + prompt
			}
		case p.corrected():
			prompt, next.Type = "", executor.CorrectionAttempt
		case failed:
			return verifyFailure(p.Task.Verify, fixes)
		default:
			return nil
		}
		// After the last verify run, the job's last snapshot does this.
		if p.Task.Author == evidence.Verify {
			if err := p.record(ctx, evidence.Worker); err != nil {
				return err
			}
			if err := p.Task.Objection(); err != nil {
				return err
			}
		}
		p.Task.Attempts = append(p.Task.Attempts, next)
	}
}

func verifyFailure(v *executor.Verify, fixes int) error {
	detail := fmt.Sprintf("Verify %s after %d fix round", v.Outcome(), fixes)
	if fixes != 1 {
		detail += "s"
	}
	return &worker.Failure{Cause: executor.CauseVerifyFailed, Detail: detail, Next: remedy.GuideOrUndo.With()}
}

// attempt runs turns until Grok ends one with no question to ask and no correction to take.
func (p *process) attempt(ctx context.Context, prompt string) error {
	for {
		message, err := p.turn(ctx, p.withCorrections(prompt))
		if err != nil {
			return err
		}
		question, asked := markedQuestion(message)
		prompt = ""
		if asked {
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
	attempt := &p.Task.Attempts[len(p.Task.Attempts)-1]
	attempt.ExitCode = 1
	if err := p.credit(evidence.Worker); err != nil {
		return "", err
	}
	p.Enter(executor.Running, attempt.Type)
	timed, expire := context.WithCancelCause(ctx)
	defer expire(nil)
	p.clock = time.AfterFunc(p.Task.Request.Timeout(), func() {
		expire(&worker.Failure{Cause: executor.CauseTimeout, Detail: "Grok ran out of time and was stopped", Next: remedy.RaiseTimeout.With()})
	})
	started := time.Now()

	p.working.Unlock()
	turn, err := p.session.Prompt(timed, prompt)
	expire(nil) // This ends a question that Grok no longer waits for.
	p.working.Lock()

	p.clock.Stop()
	attempt.Summary = turn.Message
	attempt.DurationMs += time.Since(started).Milliseconds()
	attempt.Usage.Add(turn.Usage.NumTurns, turn.Usage.TotalTokens)
	if err == nil {
		attempt.ExitCode = 0
	}
	if turn.Limit != "" {
		p.Task.WarnWith("A command of Grok's failed. "+turn.Limit, turn.LimitRemedy)
	}
	return turn.Message, err
}
