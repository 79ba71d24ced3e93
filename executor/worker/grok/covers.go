package grok

import (
	"time"

	"agent-intercom/executor/worker"
)

// coverPoll is how long a command that is already running can reach a file that the user has just replaced.
const coverPoll = 100 * time.Millisecond

// keepCovered mends the sandbox until Grok ends. That is also done before every tool call and every verify.
func (s *Session) keepCovered() {
	for {
		select {
		case <-time.After(coverPoll):
			s.mend()
		case <-s.process.exited:
			return
		}
	}
}

// mend covers the files that were replaced, or else ends Grok.
func (s *Session) mend() {
	s.mending.Lock()
	defer s.mending.Unlock()
	if err := s.home.Mend(s.process.lineage); err != nil && s.process.running() {
		s.breach.Store(&worker.Failure{Cause: worker.NoSandbox, Detail: "Grok was stopped: " + err.Error(), Remedy: "Continue the session, which covers it afresh. To cover it during a run takes nsenter and mount, from util-linux."})
		_ = s.process.kill()
	}
}

// whyGone is the failure of a call that Grok will never answer.
func (s *Session) whyGone() *worker.Failure {
	if breach := s.breach.Load(); breach != nil {
		return breach
	}
	return fail(worker.Crashed, s.process.lastWords())
}
