package host

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// PluginManager is a Host that installs plugins by commands of its own. `scripts/install` uses it if the host is installed.
type PluginManager interface {
	// HasPlugin reports whether the host has our plugin, from any source.
	HasPlugin(context.Context) bool
	// AddPlugin makes the folder dir the one source of our plugin, and brings the host's copy up to date.
	AddPlugin(ctx context.Context, dir string) error
	RemovePlugin(context.Context) error
}

// Run runs one of a host's commands. What it printed is shown only if it fails.
func Run(ctx context.Context, program string, args ...string) error {
	if said, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("`%s %s` failed (%w): %s", program, strings.Join(args, " "), err, bytes.TrimSpace(said))
	}
	return nil
}
