package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/uuid"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/sandbox/inside"
	"agent-intercom/internal/host"
)

func init() {
	scenario("sandbox/verify", sandboxVerify)
	scenario("sandbox/isolated", sandboxIsolated)
	scenario("sandbox/memory", sandboxMemory)
}

// sandboxVerify runs a Go test that must be compiled and linked each time, by hand and as a job's verify does, on the same warm cache.
func sandboxVerify(b *bench) {
	b.World = b.WithGoCaches().With("CGO_ENABLED=0")
	b.Adopt()
	b.Write("go.mod", "module sample\n\ngo 1.22\n")
	b.Write("a_test.go", "package sample\n\nimport (\n\t\"net/http/httptest\"\n\t\"testing\"\n)\n\nfunc TestA(t *testing.T) { httptest.NewServer(nil).Close() }\n")
	const test = `printf 'package sample\n\nvar Stamp = %s\n' $RANDOM > a.go && go test ./...`
	box, err := executor.Open().OpenSandbox(context.Background(), executor.Request{Cwd: b.Project}, nil)
	b.Check(err)
	defer box.Close()
	b.compare(15, b.process("go test by hand", "", "bash", "-c", test), timed("as verify", func() {
		if code, err := box.Run(context.Background(), sandbox.Shell(test, io.Discard)); code != 0 || err != nil {
			b.Fatalf("verify: exit status %d, %v", code, err)
		}
	}))
	b.compare(20, b.spawnFloor(), b.process("agent-intercom sandbox -- true", "", host.Product, "sandbox", "--", "true"))
}

// sandboxIsolated times an isolated job from its start until the model is first called.
func sandboxIsolated(b *bench) {
	for i := range 20_000 {
		b.Write(fmt.Sprintf("src/%d/%d/file%d.js", i/500, i/20, i), strings.Repeat(fmt.Sprintf("// line of file %8d\n", i), 80))
	}
	for i := range 15_000 {
		b.Write(fmt.Sprintf("node_modules/package%d/file%d.js", i/20, i), strings.Repeat("// ten b.\n", 1000))
	}
	b.Write(".gitignore", "node_modules\n")
	b.Run("sh", "-ec", "git init -q; git add -A; git -c gc.auto=0 commit -qm start; git gc -q")
	server := b.MCP("bench", host.Product, "mcp")
	b.compare(5, timed("git worktree add", func() { b.Run("git", "worktree", "add", "-q", "--detach", b.Path("~/"+uuid.NewString())) }),
		subject{"an isolated job is ready, with node_modules", func() time.Duration {
			prompt, start := uuid.NewString(), time.Now()
			server.Call("run_task", model.Args{"cwd": b.Project, "prompt": prompt, "isolate": true, "verify_command": "test -s node_modules/package7/file140.js"}, nil)
			return b.Await(model.Saw(prompt)).At.Sub(start)
		}})
}

// sandboxMemory adds up the peaks of a job's own processes during verify: the job, bubblewrap and the init.
func sandboxMemory(b *bench) {
	b.editEachPrompt()
	const verify = "yes output | head -c 50000000; touch waiting; until [ -e measured ]; do sleep 0.05; done"
	call := b.MCP("bench", host.Product, "mcp").Start("run_task", model.Args{"cwd": b.Project, "prompt": "Work.", "verify_command": verify})
	b.Until("verify to wait", func() bool { return b.Exists("waiting") })
	total := 0.0
	for _, pid := range append(b.Pids(executor.ProcessCommand), b.Pids(inside.InitArgument)...) {
		total += peakMemory(pid)
	}
	b.Write("measured", "")
	call.Result()
	b.figure("peak memory of a job's own processes", total, "MB")
}
