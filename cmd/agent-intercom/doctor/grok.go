package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/executor/worker/grok"
	"agent-intercom/intercom"
	"agent-intercom/internal/host"
	"agent-intercom/plugin/setup"
)

func grokChecks(ctx context.Context) []Finding {
	path := filepath.Join(host.GrokHome(), "config.toml")
	config := settingsIn(path)
	if err := toml.Unmarshal(config, new(any)); err != nil {
		detail := path + " is not valid TOML"
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := fault.Position()
			detail += fmt.Sprint(", at line ", line)
		}
		return []Finding{{"grok config", Fail, detail, edit(path)}}
	}
	cwd, _ := os.Getwd() // Without it, only the user's own settings count.
	return together(ctx, one(func(ctx context.Context) Finding { return GrokPlugin(ctx, cwd) }),
		known(grokHooks(), allowRules(cwd, path, config)), one(grokLogin), one(sandboxStarts))
}

// GrokPlugin checks that a Grok session in dir would start our server.
func GrokPlugin(ctx context.Context, dir string) Finding {
	const name = "grok plugin"
	type plugin struct{ Name string }
	type server struct{ Name, Target string }
	var found struct {
		Plugins        []plugin
		MCPServers     []server
		ProjectTrusted bool
	}
	rival, command := projectServer(dir)
	switch grok := grokProgram(); {
	case !grok.installed():
		return Finding{name, Fail, "Grok Build is not installed", grok.install()}
	case !answers(ctx, &found, dir, grok.path, "inspect", "--json"):
		return Finding{name, Warn, "Grok did not say what it loads", "grok inspect"}
	case rival != "" && (!found.ProjectTrusted || !isOurs(command)):
		return Finding{name, Fail, "this project's .mcp.json hides the plugin's server behind one of the same name; remove that entry", edit(rival)}
	case slices.ContainsFunc(found.MCPServers, func(s server) bool { return s.Name == host.Product || isOurs(s.Target) }):
		return Finding{name, OK, "Grok starts the server", ""}
	case slices.Contains(found.Plugins, plugin{host.Product}):
		return Finding{name, Fail, "installed, but disabled", "grok plugin enable " + host.Product}
	}
	return Finding{name, Fail, "the plugin is not installed in Grok", reinstall}
}

func isOurs(command string) bool {
	return strings.HasPrefix(filepath.Base(command), host.Product) || strings.HasSuffix(command, "plugin/launch")
}

// projectServer finds a project's own server of our name. Grok 1.0.41 lets it displace the plugin's, also in an
// untrusted folder, where it starts neither and `grok inspect` still lists the plugin's.
func projectServer(dir string) (path, command string) {
	for _, folder := range []string{dir, cmp.Or(intercom.Repository(dir), dir)} {
		var settings struct {
			MCPServers map[string]*struct{ Command string }
		}
		path = filepath.Join(folder, ".mcp.json")
		if json.Unmarshal(settingsIn(path), &settings) == nil && settings.MCPServers[host.Product] != nil {
			return path, settings.MCPServers[host.Product].Command
		}
	}
	return "", ""
}

func grokHooks() Finding {
	const name = "grok hooks"
	switch hooks, err := os.ReadFile(host.GrokHooksFile()); {
	case err != nil:
		return Finding{name, Fail, "missing, so a busy session hears of no mail", host.SetupCommand()}
	case !bytes.Equal(hooks, setup.GrokHooks()):
		return Finding{name, Warn, host.GrokHooksFile() + " is not what this version writes", host.SetupCommand()}
	}
	return Finding{name, OK, "in place", ""}
}

func allowRules(cwd, path string, config []byte) Finding {
	const name = "allow rules"
	hasMonitor := bytes.Contains(config, []byte(host.WakeProgram+" monitor *"))
	switch neverAsks := host.GrokNeverAsks(cwd); {
	case neverAsks && hasMonitor:
		return Finding{name, OK, "the intercom's tools and the monitor need no approval", ""}
	case neverAsks:
		return Finding{name, Fail, "Grok will ask before it starts the monitor", host.SetupCommand()}
	case hasMonitor && bytes.Contains(config, []byte(host.GrokToolPrefix+"*")):
		return Finding{name, Warn, "they are commented out, or an `ask` rule of yours or of this project may outrank them", edit(path)}
	}
	return Finding{name, Fail, "missing, so a woken Grok stalls on a permission dialog", host.SetupCommand()}
}

func grokLogin(ctx context.Context) Finding {
	const name = "grok login"
	if !grok.Auth(ctx).OK {
		return Finding{name, Fail, "Grok has no login or key that works; `grok models` says more", "grok login"}
	}
	return Finding{name, OK, "logged in, or has a key", ""}
}

func sandboxStarts(ctx context.Context) Finding {
	const name = "sandbox"
	if _, err := exec.LookPath("git"); err != nil {
		return Finding{name, Fail, "jobs need git, which is not on PATH", "sudo apt install git"}
	}
	if sandbox.SandboxOff() {
		return Finding{name, Warn, "jobs run with all of your files and the network in reach", "unset MCP_GROK_SANDBOX"}
	}
	err := grok.CheckSandbox(ctx)
	if err == nil {
		return Finding{name, OK, "a contained Grok starts", ""}
	}
	if refusal, ok := errors.AsType[*worker.Failure](err); ok && refusal.Cause == worker.NoSandbox {
		if _, err := exec.LookPath("bwrap"); err != nil && strings.Contains(refusal.Detail, "bwrap") {
			return Finding{name, Fail, "jobs need bubblewrap, which is not on PATH", "sudo apt install bubblewrap"}
		}
		return Finding{name, Fail, "the system refuses it. " + refusal.Remedy, host.Product + " run --review hello   # shows the system's words"}
	}
	return Finding{name, Fail, "a contained Grok does not start", host.Product + " run --review hello   # shows why"}
}
