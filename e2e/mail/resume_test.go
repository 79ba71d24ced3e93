package mail_test

import (
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// finishesAfterResume gives a task to a worker that reads it and stops, ends the worker and resumes it.
func finishesAfterResume(t *testing.T, w *rig.World, lead *peer, id string, end, resume func()) {
	t.Helper()
	w.Model.Script(afterReading())
	lead.give(id, "write the report")
	lead.isTold(t, intercom.Idle, "")
	end()
	lead.isTold(t, intercom.Gone, "")
	w.Model.Script(afterReading(model.Intercom("intercom_reply", args{"status": "completed", "message": "written"})))
	resume()
	lead.isTold(t, intercom.Completed, "written")
}

func TestAResumedSessionGoesOnWithItsTaskUnasked(t *testing.T) {
	t.Parallel()
	t.Run("grok", func(t *testing.T) {
		w := grokWorld(t)
		lead, window := join(w, "lead"), w.Terminal(host.Product, "grok", "--name", "w2")
		finishesAfterResume(t, w, lead, lead.onlyW2("").ID,
			func() { window.Say("/exit") },
			func() { w.Terminal(host.Product, "grok", "--resume", "w2") })
	})
	t.Run("claude", func(t *testing.T) {
		w := claudeWorld(t)
		w.Setup()
		lead, claude := join(w, "lead"), w.Claude()
		lead.sees("claude-"+claude.ID, resting(presence.Monitor))
		finishesAfterResume(t, w, lead, "claude-"+claude.ID,
			func() { kill(w, claude.Pid) },
			func() { w.Claude("--resume", claude.ID) })
	})
}
