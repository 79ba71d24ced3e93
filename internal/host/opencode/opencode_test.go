package opencode

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

// shownWindow is a window with an idle session on screen. Its tell returns the events that lines from the plugin cause.
func shownWindow(t *testing.T) (s *session, tell func(lines ...string) []host.Event) {
	t.Helper()
	var events []host.Event
	s = &session{server: host.Server{Changed: func() {}, Report: func(event host.Event) host.Decision {
		event.Session = ""
		events = append(events, event)
		return host.Decision{}
	}}}
	w := newWindow(s)
	tell = func(lines ...string) []host.Event {
		events = nil
		for _, line := range lines {
			m := message{SessionID: "ses_1"}
			if err := json.Unmarshal([]byte(line), &m); err != nil {
				t.Fatal(err)
			}
			w.handle(m)
		}
		return events
	}
	tell(`{"type":"screen","route":"session","info":{"id":"ses_1"}}`)
	return s, tell
}

const running = `{"type":"session.status","status":{"type":"busy"}}`

func TestAPromptThatStartsNoTurnLeavesTheWindowIdle(t *testing.T) {
	s, tell := shownWindow(t)
	expect.Equal(t, "another plugin's context", tell(`{"type":"message","text":"context"}`), nil)
	expect.Equal(t, "busy", s.isBusy(), false)
	expect.Equal(t, "a notice", tell(`{"type":"message","text":"notice"}`, running), []host.Event{{Kind: host.PromptSubmitted, Text: "notice"}})
	expect.Equal(t, "busy", s.isBusy(), true)
}

func TestAPromptThatFailsBeforeItsTurnIsAFailedTurn(t *testing.T) {
	s, tell := shownWindow(t)
	events := tell(`{"type":"message","typed":true}`, `{"type":"session.error","error":{"name":"NoModel"}}`)
	expect.Equal(t, "events", events, []host.Event{{Kind: host.PromptSubmitted, Typed: true}, {Kind: host.TurnFailed, Text: "NoModel"}})
	expect.Equal(t, "busy", s.isBusy(), false)
}

func TestThePeerIsBlockedUntilItsLastDialogCloses(t *testing.T) {
	_, tell := shownWindow(t)
	tell(running, `{"type":"permission.asked","id":"a"}`, `{"type":"session.created","sessionID":"ses_2","info":{"id":"ses_2","parentID":"ses_1"}}`,
		`{"type":"question.asked","sessionID":"ses_2","id":"b"}`)
	expect.Equal(t, "another session's dialog", tell(`{"type":"permission.asked","sessionID":"ses_3","id":"c"}`), nil)
	expect.Equal(t, "the first answer", tell(`{"type":"permission.replied","requestID":"a"}`), []host.Event{{Kind: host.DialogOpened, Dialog: host.QuestionDialog}})
	expect.Equal(t, "the second", tell(`{"type":"question.replied","sessionID":"ses_2","requestID":"b"}`), []host.Event{{Kind: host.DialogClosed}})
}

func TestThePluginIsListedInOneFileOnly(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	expect.Equal(t, "the folder", os.Mkdir(configPath(""), 0o700), nil)
	for _, step := range []struct{ file, text, want string }{
		{"other", "", "tui.json"},
		{"tui.jsonc", "{}", "tui.jsonc"},
		{"tui.json", "{}", "tui.json"},
		{"tui.jsonc", `{"plugin": [` + windowEntry + `]}`, "tui.jsonc"},
	} {
		expect.Equal(t, "writing", os.WriteFile(configPath(step.file), []byte(step.text), 0o600), nil)
		expect.Equal(t, "after "+step.file, filepath.Base(windowSettings()), step.want)
	}
}
