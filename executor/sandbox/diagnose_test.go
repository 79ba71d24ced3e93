package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestCauseOfAMissingSandbox(t *testing.T) {
	w := newWorld(t)
	for i, c := range []struct{ file, text, complaint, want string }{
		{"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "bwrap: setting up uid map: Permission denied", "bwrap-userns-restrict"},
		{"none", "", "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor"},
		{".dockerenv", "", "bwrap: Creating new namespace failed: Operation not permitted", "container does not allow"},
		{"none", "", "bwrap: Can't mount proc on /newroot/proc: Operation not permitted", "container does not allow"},
		{"proc/sys/user/max_user_namespaces", "0\n", "bwrap: Creating new namespace failed: No space left on device", "max_user_namespaces"},
		{"none", "", "bwrap: Unknown option --as-pid-1", "too old"},
	} {
		root := w.Path(fmt.Sprint("root", i))
		w.Write(filepath.Join(root, c.file), c.text)
		if got := diagnoseComplaint(c.complaint, root).Error(); !strings.Contains(got, c.want) || !strings.Contains(got, c.complaint) {
			t.Errorf("%s: %s", c.complaint, got)
		}
	}
}
