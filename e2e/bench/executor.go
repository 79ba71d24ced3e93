package main

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/internal/host"
)

func init() {
	scenario("executor/fix-round", executorFixRound)
	scenario("executor/task", executorTask)
	scenario("executor/memory", executorMemory)
}

// editEachPrompt makes the model answer every prompt with an edit of one file.
func (b *bench) editEachPrompt() {
	b.Write("~/.grok/auth.json", "{}") // Without one, each plain grok waits 200 ms, and mcp-grok-executor refuses to run.
	b.Write("file.txt", "0\n")
	b.Run("sh", "-c", "git init -q && git add -A && git commit -qm start")
	b.Model.Script(func(r *model.Request) model.Reply {
		if r.Called() == "" {
			return model.Call("write", model.Args{"file_path": b.Path("file.txt"), "content": uuid.NewString()})
		}
		return model.Say("Done.")
	})
}

// executorFixRound times a whole round, with its verify run and both snapshots, from one fix prompt to the next.
func executorFixRound(b *bench) {
	b.editEachPrompt()
	session := uuid.NewString()
	b.Run("grok", "-p", "Start.", "--always-approve", "-s", session)
	server := b.MCP("bench", host.Product, "mcp")
	resume := []string{"-p", "Fix it.", "--always-approve", "-r", session}
	keyOnly := b.in(b.With("GROK_AUTH_PATH=" + b.Path("~/no-login")))
	b.compare(20, b.process("a fresh grok -p -r", "", "grok", resume...), keyOnly.process("the same without a login file", "", "grok", resume...),
		subject{"a fix round", func() time.Duration {
			server.Try("run_task", model.Args{"cwd": b.Project, "prompt": "Work.", "verify_command": "false"})
			fixes := b.Model.Requests(model.Saw("The check failed"))
			return fixes[len(fixes)-1].At.Sub(fixes[len(fixes)-2].At)
		}})
}

// executorTask times a task with one fix. With -peer grok-executor=PROGRAM, mcp-grok-executor does the same.
func executorTask(b *bench) {
	b.editEachPrompt()
	verify := fmt.Sprintf("rm %[1]s/second || ! touch %[1]s/second", b.Getenv("TMPDIR"))
	call := func(name, program string, args ...string) subject {
		server := b.MCP("bench", program, args...)
		return timed(name, func() {
			server.Call("run_task", model.Args{"cwd": b.Project, "prompt": "Work.", "verify_command": verify}, nil)
		})
	}
	subjects := []subject{
		b.process("grok -p, then grok -p -c, unsandboxed", "", "sh", "-c", "grok -p Work. --always-approve && grok -p Fix. --always-approve -c"),
		b.process("one grok -p, unsandboxed", "", "grok", "-p", "Work.", "--always-approve"),
		call("run_task", host.Product, "mcp"),
		b.process("agent-intercom run", "", host.Product, "run", "--verify", verify, "Work."),
	}
	if peer := peers["grok-executor"]; peer != "" {
		subjects = append(subjects, call("mcp-grok-executor's run_task", peer))
	}
	b.compare(20, subjects...)

	server := b.MCP("bench", host.Product, "mcp")
	var listed struct{ Jobs []executor.Job }
	server.Call("task_status", nil, &listed)
	b.compare(200, timed("ping", func() { server.Request("ping", nil, nil) }),
		timed("task_status of all", func() { server.Call("task_status", nil, nil) }),
		timed("task_status of one", func() { server.Call("task_status", model.Args{"job_id": listed.Jobs[0].ID}, nil) }))
}

// executorMemory reads the peak of the job's own process, until that has gone.
func executorMemory(b *bench) {
	b.editEachPrompt()
	server := b.MCP("bench", host.Product, "mcp")
	for _, load := range []struct{ name, command, verify string }{
		{"no output", "true", "true"},
		{"200 MB of output, twice", "yes some output | head -c 200000000", "yes error: output | head -c 200000000"},
		{"a diff of 30 MB in 2,000 files", "mkdir out && seq 4000000 | split -l 2000 -a 4 - out/", "true"},
		{"a task that adds 18,000 files", "mkdir more && seq 18000 | split -l 1 -a 4 - more/", "true"},
		{"one edit among those 20,000", "git add -A && git commit -qm more && echo 1 > file.txt", "true"},
	} {
		b.Model.Script(model.Steps(model.Shell(load.command)))
		server.Call("run_task", model.Args{"cwd": b.Project, "prompt": "Work.", "verify_command": load.verify, "background": true}, nil)
		pids := b.Pids(executor.ProcessCommand)
		if len(pids) == 0 {
			b.Fatalf("the job with %s had ended before it could be measured", load.name)
		}
		peak := 0.0
		for now := peakMemory(pids[0]); now > 0; now = peakMemory(pids[0]) {
			peak = now
			time.Sleep(5 * time.Millisecond)
		}
		b.figure("peak memory, "+load.name, peak, "MB")
	}
}
