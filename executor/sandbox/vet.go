package sandbox

import (
	"errors"
	"fmt"
	"slices"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Vet refuses a plan that is less contained than its request asks.
func (p *Plan) Vet() error {
	if err := p.flaw(); err != nil {
		return fmt.Errorf("refusing to start: %w", err)
	}
	return nil
}

func (p *Plan) flaw() error {
	switch {
	case !p.Sandboxed && Off():
		return nil
	case !p.Sandboxed:
		return errors.New("the plan has no sandbox")
	case access(p.Mounts, p.Dir) == Hidden:
		return fmt.Errorf("%s is a folder that a worker may not read: choose a project folder", p.Cwd)
	case p.ReadOnly && access(p.Mounts, p.Dir) == Write:
		return errors.New("a read-only run could write the project")
	}
	for _, path := range append([]string{home()}, p.Needs.Hide...) {
		if access(p.Mounts, resolve(path)) == Write {
			return fmt.Errorf("the worker could write %s: check TMPDIR, MCP_GROK_WRITABLE and the project's grants", path)
		}
	}
	for _, path := range slices.Concat([]string{host.StateDir()}, p.Secrets) {
		if access(p.Mounts, p.Seen(resolve(path))) != Hidden {
			return fmt.Errorf("the worker could read %s", path)
		}
	}
	return nil
}

func checkCwd(cwd string) error {
	switch {
	case fspath.Within(home(), cwd):
		return fmt.Errorf("%s is or contains your home folder: choose a project folder", cwd)
	case fspath.Within(cwd, resolve(host.StateDir())), fspath.Within(cwd, sessionsDir()):
		return fmt.Errorf("%s holds the state of %s: choose a project folder", cwd, host.Product)
	}
	return nil
}
