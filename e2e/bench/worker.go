package main

import (
	"context"
	"fmt"
	"io"

	"github.com/google/uuid"

	"agent-intercom/executor"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

func init() {
	scenario("worker/round", workerRound)
	scenario("worker/start", workerStart)
	scenario("worker/plan", workerPlan)
}

func (b *bench) planWorker() executor.Plan {
	plan, err := executor.Open().Plan(executor.Request{Prompt: "Work.", Cwd: b.Project})
	b.Check(err)
	return plan
}

func (b *bench) startWorker() (*sandbox.Box, worker.Session) {
	plan := b.planWorker()
	box, err := sandbox.Start(context.Background(), plan.Plan)
	b.Check(err)
	s, err := plan.Worker.Start(context.Background(), box, worker.Hooks{})
	b.Check(err)
	return box, s
}

// workerRound sets a prompt and a verify on a live Grok against starting one for each round.
func workerRound(b *bench) {
	b.Adopt()
	id := uuid.NewString()
	b.Run("grok", "-s", id, "-p", "Begin.")
	box, s := b.startWorker()
	defer box.Close()
	defer s.Close()
	b.compare(15, b.process("grok -p -r", "", "grok", "-r", id, "-p", "Fix it."),
		timed("prompt and verify", func() {
			_, err := s.Prompt(context.Background(), "Fix it.")
			b.Check(err)
			_, err = box.Run(context.Background(), sandbox.Shell("true", io.Discard))
			b.Check(err)
		}))
}

func workerStart(b *bench) {
	b.Adopt()
	b.Run("git", "init", "-q")
	b.compare(9, b.process("grok -p, no sandbox", "", "grok", "-p", "Begin."),
		timed("plan, start, prompt and close", func() {
			box, s := b.startWorker()
			_, err := s.Prompt(context.Background(), "Begin.")
			b.Check(err)
			b.Check(s.Close())
			b.Check(box.Close())
		}))
}

func workerPlan(b *bench) {
	b.Adopt()
	for i := range 20_000 {
		b.Write(fmt.Sprintf("d%d/e%d/f%d.go", i%50, i%1000, i), "")
	}
	b.Run("git", "init", "-q")
	b.Run("git", "add", "-A")
	b.Write(".env", "")
	b.compare(9, b.process("git status, 20,000 files", "", "git", "status", "--short"), timed("plan", func() { b.planWorker() }))
}
