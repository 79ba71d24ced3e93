package shell

import (
	"os"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/internal/expect"
)

func TestDoctorSeesAWatchLimit(t *testing.T) {
	p := newPerson(t).withoutHosts()
	for limit, remedy := range map[string]string{"max_inotify_instances": "max_user_instances", "max_inotify_watches": "max_user_watches"} {
		// Under /proc/sys/user, each user namespace has limits of its own.
		out := p.Try("", "unshare", "--map-root-user", "sh", "-c", "echo 0 >/proc/sys/user/"+limit+" && agent-intercom doctor")
		expect.InOrder(t, out.Stdout+out.Stderr, "warn  watch limits", "sysctl fs.inotify."+remedy, "ok    round trip")
	}
}

func TestDoctorSeesAnUnwritableStateFolder(t *testing.T) {
	p := newPerson(t).withoutHosts()
	p.run("list")
	p.Check(os.Chmod(p.Path("~/.local/state/agent-intercom"), 0o500))
	p = person{p.Unprivileged(), t}
	p.Run("sh", "-c", p.troubles()["state folder"].Fix+" && agent-intercom list")
}

func TestTheDemoSaysAtOnceThatItNeedsNamespaces(t *testing.T) {
	p := newPerson(t)
	out := p.Try("", "unshare", "--map-root-user", "sh", "-c", `echo 0 >/proc/sys/user/max_net_namespaces && "$0"/scripts/demo`, rig.Repo())
	expect.Equal(t, "status", out.Status, 1)
	expect.InOrder(t, out.Stderr, "user namespaces", "sysctl")
	expect.Lacks(t, out.Stdout, "Fetching")
}
