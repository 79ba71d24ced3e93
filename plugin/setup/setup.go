// Package setup plans the changes to a user's machine that a plugin cannot make by itself:
// each host's hooks and allow rules, the programs at the stable path that those name, and the plugin itself.
package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
	"agent-intercom/internal/program"
)

// Install returns what is left to do. The programs are taken from the folder from.
func Install(from string) ([]host.Change, error) {
	programs, err := programChanges(from)
	if err != nil {
		return nil, err
	}
	changes, err := hostChanges(host.Host.Install)
	return slices.Concat(programs, linkChanges(), changes), err
}

// Remove returns what is left to undo. The programs stay, since the plugin runs them too.
func Remove() ([]host.Change, error) { return hostChanges(host.Host.Remove) }

func hostChanges(plan func(host.Host) ([]host.Change, error)) (all []host.Change, err error) {
	for _, h := range hosts.All() {
		changes, err := plan(h)
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	return all, nil
}

func programChanges(from string) (changes []host.Change, err error) {
	for _, name := range program.Everyday {
		binary, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return nil, fmt.Errorf("%w; the programs belong in one folder, as scripts/install leaves them", err)
		}
		changes = append(changes, host.WriteFile(filepath.Join(host.BinDir(), name), binary, 0o755, "copy from "+from)...)
	}
	return changes, nil
}
