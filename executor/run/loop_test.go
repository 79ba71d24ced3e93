package run

import (
	"context"
	"io"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/program"
)

// The loop is tested here against a worker that is not Grok. The test program is also the job's process.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != executor.ProcessCommand {
		rig.Main(m)
	}
	store := executor.Open()
	store.NewWorker = func(worker.Request) (worker.Worker, error) { return &fakeWorker{}, nil }
	if err := Main(context.Background(), store, os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// fakeWorker takes its turns from the lines of the task: "$ COMMAND" runs that in the sandbox,
// "? QUESTION" asks and writes the answer to a file, and "! CAUSE" fails.
type fakeWorker struct {
	box   *sandbox.Box
	hooks worker.Hooks
	turns []string
}

func (f *fakeWorker) Needs() sandbox.Needs                    { return sandbox.Needs{} }
func (f *fakeWorker) Interject(context.Context, string) error { return worker.ErrIdle }
func (f *fakeWorker) Close() error                            { return nil }

func (f *fakeWorker) Start(_ context.Context, box *sandbox.Box, hooks worker.Hooks) (worker.Session, error) {
	f.box, f.hooks = box, hooks
	return f, nil
}

func (f *fakeWorker) Prompt(ctx context.Context, text string) (worker.Turn, error) {
	if _, task, first := strings.Cut(text, "TURNS\n"); first {
		f.turns = strings.Split(task, "\n")
	}
	kind, argument, _ := strings.Cut(f.turns[0], " ")
	f.turns = f.turns[1:]
	turn := worker.Turn{Message: argument, Usage: worker.Usage{NumTurns: 1, TotalTokens: 10}}
	f.hooks.OnEvent(worker.Event{Kind: worker.Used, Usage: &turn.Usage})
	switch kind {
	case "!":
		return turn, &worker.Failure{Cause: worker.Cause(argument), Detail: "It failed", Remedy: "Try again."}
	case "?":
		answer, err := f.hooks.OnQuestion(ctx, []worker.Question{{Text: argument}})
		if err != nil {
			return turn, err
		}
		argument = "echo " + answer + " > answer"
	}
	_, err := f.box.Run(ctx, sandbox.Shell(argument, io.Discard))
	return turn, err
}

func TestLoopWithAnotherWorker(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	shell, _ := program.Beside(program.Shell)
	if err := os.Link(self, shell); err != nil {
		t.Fatal(err)
	}
	defer os.Remove(shell)
	for name, c := range map[string]struct {
		turns    string
		cause    worker.Cause
		attempts []string
	}{
		"a fix round":          {"$ echo 41 > answer\n$ echo 42 > answer", "", []string{"execute", "fix"}},
		"no fix helps":         {"$ true\n$ true\n$ true", executor.CauseVerifyFailed, []string{"execute", "fix", "fix"}},
		"a question":           {"? Which number?", "", []string{"execute"}},
		"the worker's failure": {"! rate_limited", worker.RateLimited, []string{"execute"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := rig.New(t).With("GROK_BIN=/no/grok")
			w.Adopt()
			store, ctx := executor.Open(), t.Context()
			defer store.Close()
			job, err := store.Start(ctx, executor.Request{Mode: executor.Execute, Prompt: "TURNS\n" + c.turns, Cwd: w.Project, Checks: executor.Checks{VerifyCommand: "grep -qx 42 answer"}})
			w.Check(err)
			job, err = store.Wait(ctx, job.ID, executor.Waiter{})
			w.Check(err)
			if job.State == executor.Waiting {
				w.Check(store.Answer(ctx, job.ID, "42"))
				job, err = store.Wait(ctx, job.ID, executor.Waiter{})
				w.Check(err)
			}
			// The process outlives its last record. The clean-up would kill it, and the store would look into that death after the test.
			w.Until("the job's process to end", func() bool { return len(w.Pids(executor.ProcessCommand)) == 0 })
			result, err := store.Result(ctx, job, 20_000, nil)
			w.Check(err)
			var attempts []string
			for _, attempt := range result.Attempts {
				attempts = append(attempts, attempt.Type)
			}
			if diff := cmp.Diff(c.attempts, attempts); diff != "" || result.Cause != c.cause || result.OK != (c.cause == "") || result.TotalTokens != 10*len(attempts) {
				t.Errorf("%+v\n%s", result, diff)
			}
		})
	}
}
