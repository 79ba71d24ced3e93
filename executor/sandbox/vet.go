package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Vet refuses a plan that is less contained than its request asks.
func (p *Plan) Vet() error {
	if err := p.flaw(); err != nil {
		return fmt.Errorf("refusing to start Grok: %w", err)
	}
	return nil
}

func (p *Plan) flaw() error {
	if err := checkCwd(p.Cwd); err != nil {
		return err
	}
	switch {
	case p.Env.Grok["GROK_HOME"] != p.Home || !fspath.Within(p.Home, sessionsDir()):
		return errors.New("the plan has no private Grok home")
	case !slices.Contains(p.Args, "--no-leader"):
		return errors.New("the plan lets a shared leader run the tools")
	case (p.ReadOnly || p.MCPOnly) && len(p.Tools.Only) == 0:
		return errors.New("the plan does not limit the tools: MCP_GROK_REVIEW_TOOLS must leave one of read_file, grep and list_dir")
	case len(p.MCPServers) == 0 && p.Tools.Permits("use_tool"):
		return errors.New("the plan leaves the user's MCP servers in reach")
	}
	for _, tool := range p.Tools.Only {
		if !slices.Contains(mcpTools(), tool) && (p.MCPOnly || !slices.Contains(readingTools(), tool)) {
			return fmt.Errorf("the tool %s is more than this run may have", tool)
		}
	}
	if !p.Sandboxed && SandboxOff() {
		return nil
	}
	return p.sandboxFlaw()
}

func (p *Plan) sandboxFlaw() error {
	flag := slices.Index(p.Args, "--sandbox")
	switch {
	case !p.Sandboxed || flag < 0 || flag+1 >= slices.Index(p.Args, "agent") || p.Args[flag+1] != profileName:
		return errors.New("the plan approves tools without a sandbox")
	case p.Profile.Extends != "read-only" && (p.ReadOnly || p.Profile.Extends != "workspace"):
		return fmt.Errorf("the sandbox profile %q allows more than the call asks", p.Profile.Extends)
	case !p.Network && !p.Profile.RestrictNetwork:
		return errors.New("the plan opens the network, which the call did not ask for")
	case access(p.Mounts, p.Cwd) == Hidden:
		return fmt.Errorf("cwd %s is a folder that a worker may not read: choose a project folder", p.Cwd)
	case p.ReadOnly && access(p.Mounts, p.Cwd) == Write:
		return errors.New("a read-only run could write the project")
	}
	for _, dir := range []string{home(), resolve(host.GrokHome())} {
		if access(p.Mounts, dir) == Write {
			return fmt.Errorf("the worker could write %s: check MCP_GROK_WRITABLE and TMPDIR", dir)
		}
	}
	for _, path := range append([]string{host.StateDir()}, p.Secrets...) {
		if access(p.Mounts, resolve(path)) != Hidden {
			return fmt.Errorf("the worker could read %s", path)
		}
	}
	return nil
}

func checkCwd(cwd string) error {
	grokHome := resolve(host.GrokHome())
	switch {
	case fspath.Within(home(), cwd):
		return fmt.Errorf("cwd %s is or contains your home folder: choose a project folder", cwd)
	case fspath.Within(cwd, resolve(host.StateDir())), fspath.Within(cwd, sessionsDir()),
		fspath.Within(cwd, grokHome) && !fspath.Within(cwd, filepath.Join(grokHome, "worktrees")):
		return fmt.Errorf("cwd %s holds the state of Grok or of %s: choose a project folder", cwd, host.Product)
	}
	return nil
}
