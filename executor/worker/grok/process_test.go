package grok

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/expect"
)

// playOwner does the least that a job does: one prompt and one verify, then a report of its peak memory.
func playOwner(verify string) {
	// These are a job's settings. With others, the peak would depend on how busy the machine is.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(20)
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	cwd, err := os.Getwd()
	check(err)
	s, err := launch(ctx, worker.Request{Cwd: cwd}, worker.Hooks{})
	check(err)
	_, err = s.Prompt(ctx, "go")
	check(err)
	output := excerpt.New(1000)
	_, err = s.box.Run(ctx, sandbox.Shell(verify, output))
	check(errors.Join(err, s.Close(), s.box.Close()))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Printf("%d %d %s", memory.HeapSys>>20, output.Size(), output)
}

// strays starts commands that leave the shell's process group and session, then waits.
const strays = "setsid sleep 7001 >/dev/null 2>&1 & nohup sleep 7002 >/dev/null 2>&1 & sleep 7003"

func (w *world) awaitStrays() {
	w.Until("the commands to start", func() bool { return len(w.strays()) == 3 })
}

func (w *world) strays() (pids []int) {
	for _, pid := range w.Pids("sleep 700") {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); string(name) == "sleep\n" {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestNothingOutlivesASession(t *testing.T) {
	for _, mode := range []string{"on", "off"} {
		t.Run("cancel, sandbox "+mode, func(t *testing.T) {
			w := newWorld(t, "MCP_GROK_SANDBOX="+mode)
			s := w.start(worker.Request{})
			w.Model.Script(model.Steps(model.Shell(strays)))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := make(chan error)
			go func() {
				turn, err := s.Prompt(ctx, "go")
				if turn.Usage.NumTurns != 1 {
					t.Errorf("usage of a cancelled turn: %+v", turn.Usage)
				}
				done <- err
			}()
			w.awaitStrays()
			cancel()
			if err := <-done; !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
			w.stop(s)
			if left := w.Pids(""); len(left) > 0 {
				t.Errorf("still running: %v", left)
			}
		})
		t.Run("owner killed, sandbox "+mode, func(t *testing.T) {
			w := newWorld(t, "MCP_GROK_SANDBOX="+mode)
			w.Model.Script(model.Steps(model.Shell(strays)))
			owner := w.Command(w.self(), ownerRole, "true")
			w.Check(owner.Start())
			w.awaitStrays()
			w.Check(owner.Process.Kill())
			_ = owner.Wait()
			w.Until("everything to end", func() bool { return len(w.Pids("")) == 0 })
		})
	}
}

func TestVerifyEndsItsChildren(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	if code, output := w.verify(s, "env -i setsid sleep 7001 & timeout 99 sleep 7002 & sleep 0.2; echo passed"); code != 0 || output != "passed\n" {
		t.Errorf("%d, %q", code, output)
	}
	w.Until("the child to end", func() bool { return len(w.strays()) == 0 })
	if code, _ := w.verify(s, "kill -TERM $$"); code != 143 {
		t.Errorf("exit by signal: %d", code)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() {
		_, err := s.box.Run(ctx, sandbox.Shell(strays, io.Discard))
		done <- err
	}()
	w.awaitStrays()
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	w.Until("its commands to end", func() bool { return len(w.strays()) == 0 })
	w.prompt(s, "The session goes on.")
}

func TestGrokDies(t *testing.T) {
	w := newWorld(t)
	s := w.start(worker.Request{})
	w.Model.Script(func(*model.Request) model.Reply {
		for _, pid := range w.Pids("agent --no-leader") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return model.Shell("sleep 7001")
	})
	_, err := s.Prompt(t.Context(), "go")
	wantCause(t, err, worker.Crashed, "killed")
}

func TestOrdinaryUser(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "dummy-secret")
	w.Model.Script(model.Steps(model.Shell("echo made > file")))
	output := w.Unprivileged().Run(w.self(), ownerRole, "id -u; cat file .env; touch ~/outside")
	expect.Has(t, output, "made", "Read-only file system")
	expect.Lacks(t, output, " 0\n", "dummy-secret")
}

func TestMemoryIsBounded(t *testing.T) {
	w := newWorld(t)
	w.Write("large", strings.Repeat(strings.Repeat("large ", 10_000)+"\n", 100))
	w.Model.Script(model.Steps(
		model.Shell("yes | head -c 1000000"),
		model.Call("write", model.Args{"file_path": w.Path("large"), "content": "small"}), // its notice quotes the old contents
		model.Say(strings.Repeat("word ", 80_000)),
	))
	report := strings.Fields(w.Run(w.self(), ownerRole, "yes $(seq 30) | head -c 200000000"))
	if heap, _ := strconv.Atoi(report[0]); heap > 20 || report[1] != "200000000" {
		t.Errorf("the heap grew to %s MB, and %s bytes of output arrived", report[0], report[1])
	}
}
