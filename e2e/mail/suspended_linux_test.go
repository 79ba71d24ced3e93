package mail_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"agent-intercom/intercom/tools"
	"agent-intercom/internal/lock"
)

func TestAServerStoppedInsideASendHoldsUpOnlyWritesAndIsNamed(t *testing.T) {
	w := newWorld(t)
	state := w.Path("~/state")
	w = w.With("AGENT_INTERCOM_HOME=" + state)
	alice, bob, stuck := join(w, "alice"), join(w, "bob"), join(w, "stuck")
	defer stuck.Kill()
	pid := stuck.Cmd.Process.Pid
	w.Until("the server to stop while it has the lock", func() bool {
		w.Check(syscall.Kill(pid, syscall.SIGCONT))
		send := stuck.Start("intercom_send", args{"to": "stuck", "message": strings.Repeat("x", 200_000)})
		for !lock.Held(state+"/write.lock") && !send.Done() {
			continue
		}
		w.Check(syscall.Kill(pid, syscall.SIGSTOP))
		_, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil)
		w.Check(err)
		return lock.Holder(state+"/write.lock") == pid
	})
	summary := alice.Start("intercom_set_summary", args{"summary": "waiting"})
	if peers := call[tools.Listing](alice, "list", args{}).Sessions; len(peers) != 2 || summary.Done() {
		t.Errorf("the list came after the write, or has %+v", peers)
	}
	if mail := bob.read().Unread; len(mail) > 0 {
		t.Errorf("%+v", mail)
	}
	bob.refused(t, "send", args{"to": "alice", "message": "x"}, fmt.Sprint("kill -CONT ", pid))
	w.Check(syscall.Kill(pid, syscall.SIGCONT))
	bob.send("alice", "on we go")
}
