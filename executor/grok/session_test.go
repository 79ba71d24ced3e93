package grok

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"agent-intercom/e2e/model"
	"agent-intercom/executor/contain"
)

const ownerRole = "own-a-session"

func playOwner() {}

func TestFixRound(t *testing.T) {
	w := newWorld(t)
	s := w.start(contain.Request{})
	edit := model.Shell("echo 1 > answer")
	edit.Text = "Working."
	turn := w.prompt(s, "Write the answer.", edit, model.Say("Done."))
	used := Usage{1, model.InputTokens, model.OutputTokens, model.InputTokens + model.OutputTokens}
	if diff := cmp.Diff(Turn{Message: "Done.", Usage: used.plus(used)}, turn); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Event{
		{Kind: Text, Text: "Working."}, {Kind: Used, Usage: &used},
		{Kind: ToolCall, Tool: "run_terminal_command", Text: "echo 1 > answer"}, {Kind: ToolResult, Tool: "run_terminal_command"},
		{Kind: Text, Text: "Done."}, {Kind: Used, Usage: &used},
	}, w.events); diff != "" {
		t.Error(diff)
	}

	const check = `echo out; echo err >&2; [[ $(cat answer) == 42 ]]`
	if code, output := w.verify(s, check); code != 1 || output != "out\nerr\n" {
		t.Errorf("first verify: %d, %q", code, output)
	}
	w.prompt(s, "Fix it.", model.Shell("echo 42 > answer"))
	if code, output := w.verify(s, check); code != 0 {
		t.Errorf("second verify: %d, %q", code, output)
	}
}
