package doctor

import (
	"bytes"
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

	"agent-intercom/executor/contain"
	"agent-intercom/executor/grok"
	"agent-intercom/internal/host"
	"agent-intercom/plugin/setup"
)

// hostProgram is a host, and the version that the tests run.
type hostProgram struct{ check, path, npm, tested string }

func grokProgram() hostProgram {
	return hostProgram{"grok", contain.Program(), "@xai-official/grok", "1.0.41"}
}

func claudeProgram() hostProgram {
	return hostProgram{"claude", "claude", "@anthropic-ai/claude-code", "2.1.358"}
}

func (h hostProgram) installed() bool {
	_, err := exec.LookPath(h.path)
	return err == nil
}

func (h hostProgram) install() string { return "npm install -g " + h.npm }

func hosts(ctx context.Context) []Finding {
	grok, claude := grokProgram(), claudeProgram()
	missing := Warn // One host is enough.
	if !grok.installed() && !claude.installed() {
		missing = Fail
	}
	examine := func(h hostProgram, further check) check {
		return func(ctx context.Context) []Finding {
			if !h.installed() {
				return []Finding{{h.check, missing, "not installed", h.install()}}
			}
			return together(ctx, one(h.version), further)
		}
	}
	return together(ctx, examine(grok, grokChecks), examine(claude, claudeChecks))
}

func (h hostProgram) version(ctx context.Context) Finding {
	number, err := versionOf(ctx, h.path)
	switch order := slices.Compare(numbers(number), numbers(h.tested)); {
	case err != nil:
		return Finding{h.check, Fail, "`" + h.check + " --version` fails", h.install()}
	case order < 0:
		return Finding{h.check, Warn, number + " is older than the tested " + h.tested, h.install()}
	case order > 0:
		number += ", newer than the tested " + h.tested
	}
	return Finding{h.check, OK, number, ""}
}

func numbers(version string) []int {
	parts := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &parts[0], &parts[1], &parts[2]) // What is missing counts as zero.
	return parts
}

func grokChecks(ctx context.Context) []Finding {
	path := filepath.Join(host.GrokHome(), "config.toml")
	config, _ := os.ReadFile(path) // Without one there are no rules, as is said below.
	if err := toml.Unmarshal(bytes.TrimPrefix(config, []byte("\ufeff")), new(any)); err != nil {
		detail := path + " is not valid TOML"
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := fault.Position()
			detail += fmt.Sprint(", at line ", line)
		}
		return []Finding{{"grok config", Fail, detail, "${EDITOR:-vi} " + host.ShellWord(path)}}
	}
	cwd, _ := os.Getwd() // Without it, only the user's own settings count.
	return together(ctx, one(func(ctx context.Context) Finding { return GrokPlugin(ctx, cwd) }),
		func(context.Context) []Finding { return []Finding{grokHooks(), allowRules(cwd, path, config)} },
		one(grokLogin), one(sandbox))
}

// GrokPlugin checks that a Grok session in dir would start our server.
func GrokPlugin(ctx context.Context, dir string) Finding {
	const name = "grok plugin"
	type plugin struct{ Name string }
	type server struct{ Name, Target string }
	var found struct {
		Plugins    []plugin
		MCPServers []server
	}
	switch grok := grokProgram(); {
	case !grok.installed():
		return Finding{name, Fail, "Grok Build is not installed", grok.install()}
	case !answers(ctx, &found, dir, grok.path, "inspect", "--json"):
		return Finding{name, Warn, "Grok did not say what it loads", "grok inspect"}
	case slices.ContainsFunc(found.MCPServers, func(s server) bool {
		return s.Name == host.Product || strings.HasPrefix(filepath.Base(s.Target), host.Product)
	}):
		return Finding{name, OK, "Grok starts the server", ""}
	case slices.Contains(found.Plugins, plugin{host.Product}):
		return Finding{name, Fail, "Grok starts no server here: the plugin is disabled, or a project's .mcp.json hides it", "grok plugin enable " + host.Product}
	}
	return Finding{name, Fail, "the plugin is not installed in Grok", reinstall}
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
		return Finding{name, Warn, "they are commented out, or an `ask` rule of yours or of this project may outrank them", "${EDITOR:-vi} " + host.ShellWord(path)}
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

func sandbox(ctx context.Context) Finding {
	const name = "sandbox"
	if _, err := exec.LookPath("git"); err != nil {
		return Finding{name, Fail, "jobs need git, which is not on PATH", "sudo apt install git"}
	}
	if contain.SandboxOff() {
		return Finding{name, Warn, "jobs run with all of your files and the network in reach", "unset MCP_GROK_SANDBOX"}
	}
	err := grok.CheckSandbox(ctx)
	if err == nil {
		return Finding{name, OK, "a contained Grok starts", ""}
	}
	if failure, ok := errors.AsType[*grok.Failure](err); ok && failure.Cause == grok.NoSandbox {
		if _, err := exec.LookPath("bwrap"); err != nil && strings.Contains(failure.Detail, "bwrap") {
			return Finding{name, Fail, "jobs need bubblewrap, which is not on PATH", "sudo apt install bubblewrap"}
		}
		return Finding{name, Fail, "the system refuses it. " + failure.Remedy, host.Product + " run --review hello   # shows the system's words"}
	}
	return Finding{name, Fail, "a contained Grok does not start", host.Product + " run --review hello   # shows why"}
}

func claudeChecks(ctx context.Context) []Finding {
	return together(ctx, one(claudePlugin), one(claudeHooks), one(claudeLogin))
}

func claudePlugin(ctx context.Context) Finding {
	const name = "claude plugin"
	var plugins []struct {
		ID      string
		Enabled bool
	}
	if !answers(ctx, &plugins, "", "claude", "plugin", "list", "--json") {
		return Finding{name, Warn, "Claude Code did not say what it loads", "claude plugin list"}
	}
	finding := Finding{name, Fail, "the plugin is not installed in Claude Code", reinstall}
	for _, plugin := range plugins {
		if strings.HasPrefix(plugin.ID, host.Product+"@") {
			if plugin.Enabled {
				return Finding{name, OK, "enabled", ""}
			}
			finding = Finding{name, Fail, "installed, but disabled", "claude plugin enable " + host.ShellWord(plugin.ID)}
		}
	}
	return finding
}

// claudeHooks goes by the most particular settings file that has the switch.
func claudeHooks(context.Context) Finding {
	const name = "claude hooks"
	for _, path := range []string{".claude/settings.local.json", ".claude/settings.json", filepath.Join(host.ClaudeHome(), "settings.json")} {
		var settings struct{ DisableAllHooks *bool }
		data, _ := os.ReadFile(path)
		if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings) != nil || settings.DisableAllHooks == nil {
			continue
		}
		if *settings.DisableAllHooks {
			return Finding{name, Fail, "disableAllHooks is set, so a woken Claude stalls on a permission prompt", "${EDITOR:-vi} " + host.ShellWord(path)}
		}
		break
	}
	return Finding{name, OK, "not switched off", ""}
}

func claudeLogin(ctx context.Context) Finding {
	const name = "claude login"
	var status struct{ LoggedIn bool }
	if !answers(ctx, &status, "", "claude", "auth", "status") || !status.LoggedIn {
		return Finding{name, Fail, "Claude Code has no login or key", "claude auth login"}
	}
	return Finding{name, OK, "logged in, or has a key", ""}
}
