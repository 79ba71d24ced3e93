package grok

import (
	"os/exec"
	"runtime"
	"testing"

	"agent-intercom/internal/host"
)

func TestProcessIsKnownByItsStartAndItsFlags(t *testing.T) {
	command := exec.Command("sh", "-c", "read line", "--resume=x", "--", "-p")
	command.Args[0] = "grok"
	input, _ := command.StdinPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	process := host.FindProcess(command.Process.Pid)
	for len(process.Arguments()) < 2 { // It is empty for a moment after exec.
		runtime.Gosched()
	}
	if reused := (host.Process{PID: process.PID, Started: process.Started - 1}); !process.Alive() || reused.Alive() || !skipsWelcome(process) || oneShot(process) {
		t.Errorf("%+v with %q", process, process.Arguments())
	}
	_ = input.Close()
	if _ = command.Wait(); process.Alive() {
		t.Error("it has ended, and counts as alive")
	}
}
