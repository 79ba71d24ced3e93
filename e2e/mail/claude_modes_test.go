package mail_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"agent-intercom/e2e/model"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host/claude"
)

func TestClaudeInAnEditorIsWokenAndEndsWithItsInput(t *testing.T) {
	w := claudeWorld(t)
	w.Setup()
	watcher := join(w, "watcher")
	for _, entry := range []string{"claude-vscode", "claude-desktop"} {
		id, editor := uuid.NewString(), w.With("CLAUDE_CODE_ENTRYPOINT="+entry)
		cmd := editor.Command("claude", "--output-format", "stream-json", "--verbose", "--input-format", "stream-json", "--session-id", id)
		input, err := cmd.StdinPipe()
		w.Check(err)
		w.Check(cmd.Start())
		for _, question := range []string{"never prompted?", "again?"} {
			watcher.sees("claude-"+id, resting(presence.Waiter))
			watcher.mustAnswer(t, "claude-"+id, question)
		}
		watcher.sees("claude-"+id, resting(presence.Waiter))
		w.Check(input.Close())
		closed := time.Now()
		w.Check(cmd.Wait())
		if time.Since(closed) >= 30*time.Second {
			t.Error("Claude gave up on the waiter, which did not end by itself")
		}

		// A command in the editor's shell inherits the entry point.
		if out := editor.Run("claude", "-p", "hello"); !strings.Contains(out, "resting") {
			t.Errorf("it printed %q", out)
		}
	}
}

func TestClaudeInPlanModeIsNotLedIntoADialog(t *testing.T) {
	w := claudeWorld(t)
	w.Setup()
	watcher, fromTheStart := join(w, "watcher"), w.Claude("--permission-mode", "plan")
	watcher.sees("claude-"+fromTheStart.ID, func(s tools.Session) bool { return strings.Contains(s.Obstacle, "plan mode") })

	// No hook reports a change of mode, so here only the wake shows it.
	planner := w.Claude("--permission-mode", "acceptEdits")
	id := "claude-" + planner.ID
	watcher.sees(id, resting(presence.Monitor))
	planner.Press("BTab")
	planner.See("plan mode on")
	if result := watcher.askFor(t, id, "there?"); result.Ended != intercom.PeerBlocked {
		t.Errorf("%+v", result)
	}
	planner.See("mail is waiting")
	if sent := watcher.send(id, "hello"); sent.Delivery == "waking" || !strings.Contains(sent.Note, "approval") || len(w.Model.Requests()) > 0 {
		t.Errorf("%+v after %d requests", sent, len(w.Model.Requests()))
	}

	planner.Press("BTab")
	w.Until("the user to leave plan mode", func() bool { return !strings.Contains(planner.Screen(), "plan mode on") })
	planner.Say("carry on")
	if mail := watcher.awaitMail(); len(mail) != 1 || mail[0].Text != "echo: there?" {
		t.Errorf("%+v", mail)
	}
}

func TestAnAskRuleForMailIsObeyedWithoutStallingAWokenClaude(t *testing.T) {
	w := claudeWorld(t)
	w.Write(".claude/settings.json", `{"permissions":{"ask":["`+claude.ToolPrefix+`intercom_pending"]}}`)
	watcher, session := join(w, "watcher"), w.Claude()
	id := "claude-" + session.ID
	watcher.sees(id, resting(presence.Monitor))
	watcher.send(id, "a peer's words")
	if result := session.Await(model.After("intercom_pending")).Result(); !strings.Contains(result, "needs your user's approval") {
		t.Errorf("it read %s", result)
	}
	session.See("resting")
	watcher.sees(id, func(s tools.Session) bool { return s.Activity == presence.Blocked && s.Unread == 1 })
}
