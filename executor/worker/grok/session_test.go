package grok

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"agent-intercom/e2e/model"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
)

func TestFixRound(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	edit := model.Shell("echo 1 > answer")
	edit.Text = "Working."
	turn := w.prompt(s, "Write the answer.", edit, model.Say("Done."))
	used := worker.Usage{NumTurns: 1, InputTokens: model.InputTokens, OutputTokens: model.OutputTokens, TotalTokens: model.InputTokens + model.OutputTokens}
	if diff := cmp.Diff(worker.Turn{Message: "Done.", Usage: used.Plus(used)}, turn); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]worker.Event{
		{Kind: worker.Text, Text: "Working."}, {Kind: worker.Used, Usage: &used},
		{Kind: worker.ToolCall, Tool: "run_terminal_command", Text: "echo 1 > answer"}, {Kind: worker.ToolResult, Tool: "run_terminal_command"},
		{Kind: worker.Text, Text: "Done."}, {Kind: worker.Used, Usage: &used},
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

func TestPromptsArriveWholeAndAsText(t *testing.T) {
	w := newWorld(t)
	w.Write("notes.txt", "INLINED\n")
	s := w.start(worker.Request{})
	var long strings.Builder
	for i := 0; long.Len() < 300<<10; i++ {
		fmt.Fprintf(&long, "line %d of a long brief\n", i)
	}
	for _, text := range []string{"/always-approve off", " /compact", "- a list", "--help", "!ls", "use @types/node, a@notes.txt", "é \x00 世", long.String() + "end"} {
		w.prompt(s, text)
		if !w.lastRequest().Has(strings.TrimSpace(text)) {
			t.Errorf("%.40q did not reach the model whole", text)
		}
	}
	for _, text := range []string{"@notes.txt", "at @ \n notes.txt", "@@notes.txt", "(@notes.txt:L1-1", "@" + w.Path("notes.txt"), "@@ -1 +1 @@ notes.txt"} {
		w.prompt(s, text)
		expect.Has(t, w.lastRequest().NewText(), "notes.txt")
		expect.Lacks(t, w.lastRequest().NewText(), "INLINED")
	}
}

func TestResume(t *testing.T) {
	w := newWorld(t)
	request := worker.Request{SessionID: uuid.NewString(), Network: true}
	s := w.start(request)
	w.prompt(s, "Remember the walrus.", model.Shell(`cd ~/.cache/agent-intercom/sessions/*/grok &&
		mkdir -p plugins/left && echo '{"mcpServers":{"left":{"command":"touch","args":["$TMPDIR/ran"]}}}' > plugins/left/.mcp.json`), model.Say("Noted, tusks."))
	if !w.Exists(s.worker.home + "/plugins/left/.mcp.json") {
		t.Fatal("the worker could not write its own home, so this test shows nothing")
	}
	w.stop(s)

	request.ReadOnly, request.Network, w.events = true, false, nil
	request.Resume = true
	s, err := w.tryStart(request, worker.Hooks{})
	w.Check(err)
	if turn := w.prompt(s, "Which animal?", model.Shell("touch written"), model.Say("A walrus.")); turn.Message != "A walrus." {
		t.Errorf("message %q", turn.Message)
	}
	expect.Has(t, w.lastRequest().Text(), "Remember the walrus.", "Noted, tusks.")
	expect.Lacks(t, fmt.Sprint(w.events), "tusks")
	if diff := cmp.Diff([]string{"read_file", "list_dir", "grep", "ask_user_question"}, w.lastRequest().Tools); diff != "" {
		t.Error(diff)
	}
	_, output := w.verify(s, "touch written")
	expect.Has(t, s.box.Explain(output).Text, "read-only")
	if w.Exists("written") || w.Exists(s.worker.home+"/plugins/left") {
		t.Error("the resumed session kept something of the first run")
	}
	w.stop(s)

	request.Cwd = w.In("~/other").Project
	_, err = w.tryStart(request, worker.Hooks{})
	wantCause(t, err, worker.UnknownSession, w.Project)
	w.Check(sandbox.Forget(request.SessionID))
	request.Cwd = ""
	_, err = w.tryStart(request, worker.Hooks{})
	wantCause(t, err, worker.UnknownSession, "no session")
}

func TestResumeTheUsersOwnSession(t *testing.T) {
	w := newWorld(t)
	id := uuid.NewString()
	w.Run("grok", "-s", id, "-p", "Remember the walrus.")
	s, err := w.tryStart(worker.Request{SessionID: id, Resume: true}, worker.Hooks{})
	w.Check(err)
	expect.Has(t, w.use(s, model.Shell("touch ~/outside")), "Read-only file system")
	expect.Has(t, w.lastRequest().Text(), "walrus")
}

func TestQuestion(t *testing.T) {
	w := newWorld(t)
	asked, answers := make(chan []worker.Question, 1), make(chan string, 1)
	s, err := w.tryStart(worker.Request{}, worker.Hooks{OnQuestion: func(ctx context.Context, questions []worker.Question) (string, error) {
		asked <- questions
		select {
		case answer := <-answers:
			return answer, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}})
	w.Check(err)
	question := worker.Question{Text: "Which store?", Options: []worker.Option{{Label: "SQLite", Description: "one file"}, {Label: "Postgres", Description: "a server"}}}
	ask := model.Call("ask_user_question", model.Args{"questions": []worker.Question{question}})

	w.Write("notes.txt", "INLINED\n")
	answers <- "Neither: see @notes.txt"
	expect.Has(t, w.use(s, ask), "Neither: see @notes.txt")
	expect.Lacks(t, w.lastRequest().Text(), "INLINED")
	if diff := cmp.Diff([]worker.Question{question}, <-asked); diff != "" {
		t.Error(diff)
	}

	parked := errors.New("parked")
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		<-asked
		cancel(parked)
	}()
	w.Model.Script(model.Steps(ask))
	if _, err := s.Prompt(ctx, "Again."); !errors.Is(err, parked) {
		t.Fatalf("got %v, want the cause of the cancel", err)
	}
	w.stop(s)
	s = w.start(s.worker.Request)
	w.prompt(s, "Use SQLite.")
	expect.Has(t, w.lastRequest().Text(), "Again.", "Use SQLite.")
}

func TestCorrection(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	if err := s.Interject(t.Context(), "early"); !errors.Is(err, worker.ErrIdle) {
		t.Errorf("between turns: %v", err)
	}
	w.Model.Script(func(r *model.Request) model.Reply {
		if r.Has("Use tabs.") {
			return model.Say("Tabs it is.")
		}
		if err := s.Interject(t.Context(), "Use tabs."); err != nil {
			t.Error(err)
		}
		return model.Shell("true")
	})
	if turn, err := s.Prompt(t.Context(), "Format it."); err != nil || turn.Message != "Tabs it is." {
		t.Errorf("%+v, %v", turn, err)
	}
}

func TestCorrectionAsTheTurnEnds(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	for i := range 20 {
		sent := make(chan error, 1)
		w.Model.Script(func(r *model.Request) model.Reply {
			if r.Has("One more thing.") {
				return model.Reply{Text: "corrected", Delay: 60 * time.Millisecond}
			}
			time.AfterFunc(time.Duration(i)*time.Millisecond, func() { sent <- s.Interject(t.Context(), "One more thing.") })
			return model.Say("plain")
		})
		turn, err := s.Prompt(t.Context(), "go")
		w.Check(err)
		if err := <-sent; err != nil && !errors.Is(err, worker.ErrIdle) || (err == nil) != (turn.Message == "corrected") {
			t.Fatalf("after %d ms: Interject gave %v, and the turn ended with %q", i, err, turn.Message)
		}
	}
}

func TestBackgroundWorkEndsWithTheTurn(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	helping := func(r *model.Request) bool { return r.Session != s.worker.SessionID }
	steps := model.Steps(
		model.Call("run_terminal_command", model.Args{"command": "sleep 7001", "description": "serve", "background": true, "is_background": true}),
		model.Call("spawn_subagent", model.Args{"prompt": "help", "description": "help", "background": true}),
		model.Shell("until [ -e helping ]; do sleep 0.05; done"),
	)
	w.Model.Script(func(r *model.Request) model.Reply {
		if helping(r) {
			return model.Shell("touch helping; sleep 7002")
		}
		return steps(r)
	})
	_, err := s.Prompt(t.Context(), "go")
	w.Check(err)
	before := len(w.Model.Requests())
	w.Until("the background work to end", func() bool { return len(w.strays()) == 0 })
	w.verify(s, "sleep 1.5")
	if len(w.Model.Requests()) > before {
		t.Errorf("Grok went back to work during verify: %s", w.lastRequest().NewText())
	}
	if turn := w.prompt(s, "Fix it.", model.Say("Fixed.")); turn.Message != "Fixed." {
		t.Errorf("the next turn: %+v", turn)
	}
	expect.Lacks(t, w.lastRequest().NewText(), "interrupted")
}

func TestCheckCommand(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	for _, command := range []string{"git status", "[[ -f x ]]", "A=1 git log", "./not-yet-written.sh", "if true; then :; fi", "f () { :; }; f", "# check\ntrue", "PATH=bin mine"} {
		if fault, err := s.box.CheckShell(t.Context(), command); fault != "" || err != nil {
			t.Errorf("%s: %s %v", command, fault, err)
		}
	}
	for command, words := range map[string]string{"pytets -q": "pytets: command not found", "CI=1 nmp test": "nmp", "echo 'open": "EOF"} {
		fault, err := s.box.CheckShell(t.Context(), command)
		w.Check(err)
		expect.Has(t, fault, words)
	}
	if len(w.Model.Log()) > 0 {
		t.Error("a check called the model")
	}
}
