package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/adrg/xdg"
	"github.com/google/uuid"

	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/git"
	"agent-intercom/internal/host"
)

// Unavailable says why there is no sandbox, and what the user can do about it.
type Unavailable struct{ Reason, Cure string }

func (u *Unavailable) Error() string {
	return "The sandbox is unavailable: " + u.Reason + ". " + u.Cure
}

const turnOff = "To run without a sandbox, the user can set MCP_GROK_SANDBOX=off."

// Check starts a sandbox and stops it again, to see whether that works here. Its error is usually an *Unavailable.
func Check(ctx context.Context) error {
	if Off() {
		return &Unavailable{"MCP_GROK_SANDBOX=off turns it off", "Unset that variable to contain jobs."}
	}
	if err := checkGit(ctx); err != nil {
		return err
	}
	empty := filepath.Join(xdg.CacheHome, host.Product, "empty")
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return err
	}
	plan, err := NewPlan(Request{SessionID: uuid.NewString(), Cwd: empty, ReadOnly: true})
	if err != nil {
		return err
	}
	box, err := Start(ctx, plan)
	if err != nil {
		return err
	}
	return box.Close()
}

// checkGit refuses a git that cannot tell where a repository keeps its data, since the sandbox must know that.
func checkGit(ctx context.Context) error {
	const cure = "Install git 2.31 or later, and put it first on PATH."
	version, err := git.User("/").Run(ctx, "version")
	if err != nil {
		return &Unavailable{"git does not run: " + err.Error(), cure}
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err == nil && major*1000+minor < 2031 {
		return &Unavailable{excerpt.Line(version, 100) + " is too old", cure}
	}
	return nil
}

// diagnose names the cause of an init that did not start, from what its starter wrote and from the system's settings.
func diagnose(err error, complaint string) *Unavailable {
	if runtime.GOOS == "linux" && errors.Is(err, exec.ErrNotFound) {
		return &Unavailable{"bubblewrap is not installed", "Run `sudo apt install bubblewrap`, or `sudo dnf install bubblewrap`. " + turnOff}
	}
	return diagnoseComplaint(cmp.Or(strings.TrimRight(excerpt.Line(complaint, 400), "."), err.Error()), "/")
}

// diagnoseComplaint reads the system's settings below root.
func diagnoseComplaint(complaint, root string) *Unavailable {
	is := func(setting, value string) bool {
		text, _ := os.ReadFile(filepath.Join(root, "proc/sys", setting)) // Each kernel has only some of them.
		return strings.TrimSpace(string(text)) == value
	}
	because := func(cause, cure string) *Unavailable {
		return &Unavailable{cause + " (" + complaint + ")", cure + " " + turnOff}
	}
	lower := strings.ToLower(complaint)
	refused := containsAny(lower, "not permitted", "permission denied", "no permissions", "namespace")
	inContainer := exists(root+"/.dockerenv") || exists(root+"/run/.containerenv") || os.Getenv("container") != "" || os.Getenv("KUBERNETES_SERVICE_HOST") != ""
	// These two are where bubblewrap stops when it gets a user namespace, but no rights in it.
	withoutRights := containsAny(lower, "setting up uid map", "rtm_newaddr", "rtm_newlink")
	switch {
	case strings.Contains(lower, "sandbox_apply"):
		return because("this program already runs in a sandbox, and those of macOS do not nest", "Start the host outside its own sandbox.")
	case withoutRights, refused && !inContainer && is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return because("AppArmor keeps bubblewrap from using a user namespace",
			"Load its profile: `sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo systemctl reload apparmor`.")
	case refused && (inContainer || strings.Contains(lower, "mount proc")):
		return because("this container does not allow namespaces",
			"Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.")
	case refused && is("kernel/unprivileged_userns_clone", "0"):
		return because("user namespaces are turned off", "Turn them on: `sudo sysctl kernel.unprivileged_userns_clone=1`.")
	case refused && is("user/max_user_namespaces", "0"):
		return because("user namespaces are turned off", "Turn them on: `sudo sysctl user.max_user_namespaces=15000`.")
	case strings.Contains(lower, "namespace"):
		return because("this process may not make namespaces", "If it runs in a container or in another sandbox, allow user namespaces there, or start it outside.")
	case strings.Contains(lower, "unknown option"):
		return because("bubblewrap is too old", "Install version 0.4 or later.")
	}
	return &Unavailable{complaint, turnOff}
}
