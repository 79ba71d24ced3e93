// Package program finds the programs of this build, so that one can start another.
package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/adrg/xdg"
)

// The programs that every build has. Two keep "grok" in their names for existing users, but serve every host.
const (
	Shell       = "agent-intercom"
	Server      = "agent-intercom-grok-mcp"
	Hook        = "agent-intercom-grok-wake"
	Grove       = "grove"
	GroveServer = "grove-mcp"
)

// Everyday lists the programs that every build has. plugin/launch builds any other when it is first needed.
var Everyday = []string{Server, Shell, Hook, Grove, GroveServer}

// DataDir holds the builds and the installed copy of the plugin.
// It depends on HOME alone, since hosts are started with differing XDG variables.
func DataDir() string { return filepath.Join(xdg.Home, ".local", "share", Shell) }

// Beside is the path that the named program has if it lies beside this one.
func Beside(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	// macOS gives the link by which this program was started. Only the folder is needed, so the file may be gone.
	if target, err := filepath.EvalSymlinks(self); err == nil {
		self = target
	}
	return filepath.Join(filepath.Dir(self), name), nil
}

// Find returns the path of the named program. One that is not an everyday program is built
// first if need be, which can take a minute and needs the network.
func Find(ctx context.Context, name string) (string, error) {
	path, err := Beside(name)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	launcher := filepath.Join(DataDir(), "source", "plugin", "launch")
	if _, err := os.Stat(launcher); err != nil {
		return "", fmt.Errorf("%s is missing, and so is the plugin that it is built from; run scripts/install", path)
	}
	if said, err := exec.CommandContext(ctx, launcher, "--build", name).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s could not be built (%w): %s", name, err, strings.TrimSpace(string(said)))
	}
	return filepath.Join(DataDir(), "bin", name), nil
}

// Become replaces this process with the named program, which keeps its parent, its streams and its name in a process list.
func Become(ctx context.Context, name string, args ...string) error {
	path, err := Find(ctx, name)
	if err != nil {
		return err
	}
	return &os.PathError{Op: "start", Path: path, Err: syscall.Exec(path, append(os.Args[:1:1], args...), os.Environ())}
}
