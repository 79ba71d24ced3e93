package hooks

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
)

// wakeWithRule begins a Grok turn with the notice that lets closing text be an answer.
func (s *session) wakeWithRule() {
	s.hold(s.seat.Waker(presence.Leader))
	s.expect("UserPromptSubmit", fmt.Sprintf(`,"promptId":"interject-fallback-1","prompt":%q`, presence.Mark{}.Text(grok.Kind)+presence.ClosingRule), "")
}

func (s *session) write(path, text string) {
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte(text), 0o600))
}

func TestClosingTextIsAnAnswerOnlyWhereItCanMeanNothingElse(t *testing.T) {
	oneAsk := presence.Mark{Owed: 1, Asks: 1, LatestOwed: 1}
	for name, c := range map[string]struct {
		mark          presence.Mark
		events, event string
		answers       bool
	}{
		"one ask":                 {mark: oneAsk, answers: true},
		"more mail has come":      {mark: presence.Mark{Owed: 1, Asks: 1, LatestOwed: 1, Unread: 1, Oldest: 2, Latest: 2}, answers: true},
		"a permission was given":  {mark: oneAsk, event: "permission_prompt", answers: true},
		"two asks":                {mark: presence.Mark{Owed: 2, Asks: 2, LatestOwed: 2}},
		"an ask and a task":       {mark: presence.Mark{Owed: 2, Asks: 1, LatestOwed: 2}},
		"the user was questioned": {mark: oneAsk, event: "elicitation_dialog"},
		"the user interjected":    {mark: oneAsk, events: `{"type":"turn_started"}` + "\n" + `{"type":"interjected"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, grok.Kind)
			s.wakeWithRule()
			s.mark(c.mark)
			s.write(filepath.Join(s.owner.Home, "events.jsonl"), c.events)
			s.expect("Notification", fmt.Sprintf(`,"notificationType":%q`, c.event), "")
			stop := fmt.Sprintf(`,"promptId":"interject-fallback-1","lastAssistantMessage":"8080","transcriptPath":%q`, filepath.Join(s.owner.Home, "updates.jsonl"))
			if !c.answers {
				s.expect("Stop", stop, "await intercom_reply")
			}
			s.expect("Stop", stop, "")
			if ending := s.seat.Ending().Read(); ending.ByMail != c.answers || ending.ClosingText != "8080" {
				t.Errorf("%+v", ending)
			}
		})
	}
}

func TestAHookThatIsInstalledTwiceEndsATurnOnce(t *testing.T) {
	s := newSession(t, grok.Kind)
	s.wakeWithRule()
	s.mark(presence.Mark{Owed: 1, Asks: 1, LatestOwed: 1})
	for range 2 {
		s.expect("Stop", `,"lastAssistantMessage":"8080"`, "")
	}
	if ending := s.seat.Ending().Read(); !ending.ByMail {
		t.Errorf("%+v", ending)
	}
}

func TestALateInterruptionDoesNotEndTheNextTurn(t *testing.T) {
	s := newSession(t, grok.Kind)
	s.expect("UserPromptSubmit", `,"promptId":"first"`, "")
	s.expect("UserPromptSubmit", `,"promptId":"second"`, "")
	s.expect("StopCancelled", `,"promptId":"first"`, "")
	if turn := s.seat.Turn().Read(); !turn.Busy {
		t.Errorf("%+v", turn)
	}
}

func TestASubagentsDialogBlocksItsParent(t *testing.T) {
	s := newSession(t, grok.Kind)
	t.Setenv("GROK_HOME", s.owner.Home)
	s.write(filepath.Join(s.owner.Home, "sessions", "project", "s1", "subagents", "child", "meta.json"), "")
	const child = `,"sessionId":"child","subagentType":"explore"`
	s.expect("UserPromptSubmit", `,"promptId":"typed"`, "")
	s.expect("Notification", child+`,"notificationType":"permission_prompt"`, "")
	blocked := s.owner.Box.Reach(s.seat)
	s.expect("PostToolUse", child, "")
	if after := s.owner.Box.Reach(s.seat); blocked.Activity != presence.Blocked || after.Activity != presence.Busy {
		t.Errorf("%+v, then %+v", blocked, after)
	}
}

func TestAnotherCallsEndLeavesADialogOpenWhereTheHostReportsItsEnd(t *testing.T) {
	s := newSession(t, grok.Kind)
	s.check(s.seat.Owner().Update(func(o *presence.Owner) { o.ReportsTurns = true }))
	after := func(kind host.EventKind) host.Dialog {
		Decide(s.root, grok.Host{}, host.Event{Kind: kind, Seat: grok.Seat("s1")})
		return s.seat.Turn().Read().Blocked
	}
	after(host.DialogOpened)
	if during, answered := after(host.AfterTool), after(host.DialogClosed); during == "" || answered != "" {
		t.Errorf("it was blocked at %q, and then at %q", during, answered)
	}
}

func TestAHookAddsOnlyTypingWhereTheHostReportsTurns(t *testing.T) {
	s := newSession(t, grok.Kind)
	s.check(s.seat.Owner().Update(func(o *presence.Owner) { o.ReportsTurns = true }))
	s.check(s.seat.Turn().Update(func(turn *presence.Turn) { turn.Hooked = true }))
	s.expect("UserPromptSubmit", `,"promptId":"given","subagentType":"explore"`, "")
	bySubagent := s.seat.Turn().Read()
	s.expect("UserPromptSubmit", `,"promptId":"typed"`, "")
	if turn := s.seat.Turn().Read(); bySubagent.TypedAt != 0 || turn.TypedAt == 0 || turn.Busy {
		t.Errorf("%+v, then %+v", bySubagent, turn)
	}
}
