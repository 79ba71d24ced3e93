package grok

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agent-intercom/internal/check"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Check looks at Grok's settings, our plugin, and what `setup` installs.
func (Host) Check(ctx context.Context) []check.Finding {
	path := configPath()
	if err := toml.Unmarshal(host.ReadSettings(path), new(any)); err != nil {
		detail := path + " is not valid TOML"
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := fault.Position()
			detail += fmt.Sprint(", at line ", line)
		}
		return []check.Finding{check.Name("grok config").Fail(detail, host.EditCommand(path))}
	}
	cwd, _ := os.Getwd() // Without it, only the user's own settings count.
	return []check.Finding{CheckPlugin(ctx, cwd), checkHooks(), checkRules(cwd)}
}

// CheckPlugin checks that a Grok session in dir would start our server.
func CheckPlugin(ctx context.Context, dir string) check.Finding {
	const name check.Name = "grok plugin"
	type plugin struct{ Name string }
	type server struct{ Name, Target string }
	var found struct {
		Plugins        []plugin
		MCPServers     []server
		ProjectTrusted bool
	}
	projectFile, command := projectServer(dir)
	program := Host{}.Program()
	switch {
	case !program.Installed():
		return name.Fail("Grok Build is not installed", program.Install)
	case !check.Answers(ctx, &found, dir, program.Path, "inspect", "--json"):
		return name.Warn("Grok did not say what it loads", "grok inspect")
	case projectFile != "" && (!found.ProjectTrusted || !isOurs(command)):
		return name.Fail("this project's .mcp.json hides the plugin's server behind one of the same name; remove that entry", host.EditCommand(projectFile))
	case slices.ContainsFunc(found.MCPServers, func(s server) bool { return s.Name == host.Product || isOurs(s.Target) }):
		return name.OK("Grok starts the server")
	case slices.Contains(found.Plugins, plugin{host.Product}):
		return name.Fail("installed, but disabled", "grok plugin enable "+host.Product)
	}
	return name.Fail("the plugin is not installed in Grok", check.Reinstall)
}

func isOurs(command string) bool {
	return strings.HasPrefix(filepath.Base(command), host.Product) || strings.HasSuffix(command, "plugin/launch")
}

// projectServer finds a project's own server of our name. Grok 1.0.41 lets it displace the plugin's, also in an
// untrusted folder, where it starts neither and `grok inspect` still lists the plugin's.
func projectServer(dir string) (path, command string) {
	for _, folder := range []string{dir, cmp.Or(fspath.Repository(dir), dir)} {
		var settings struct {
			MCPServers map[string]*struct{ Command string }
		}
		path = filepath.Join(folder, ".mcp.json")
		if host.ReadJSON(path, &settings) && settings.MCPServers[host.Product] != nil {
			return path, settings.MCPServers[host.Product].Command
		}
	}
	return "", ""
}

func checkHooks() check.Finding {
	const name check.Name = "grok hooks"
	hooks, err := os.ReadFile(hooksPath())
	switch {
	case err != nil:
		return name.Fail("missing, so a busy session hears of no mail", host.SetupCommand())
	case !bytes.Equal(hooks, HooksFile()):
		return name.Warn(hooksPath()+" is not what this version writes", host.SetupCommand())
	}
	return name.OK("in place")
}

func checkRules(cwd string) check.Finding {
	const name check.Name = "allow rules"
	user := readPermission(configPath())
	switch {
	case !user.allowsOurTool(intercomRule):
		return name.Fail("missing, so a woken Grok stalls on a permission dialog", host.SetupCommand())
	case !user.allows(monitorRule()):
		return name.Fail("Grok will ask before it starts the monitor", host.SetupCommand())
	case !user.allowsOurTool(statusRule):
		return name.Warn("Grok will ask before it reads a job's result with task_status", host.SetupCommand())
	case !NeverAsks(cwd):
		return name.Warn("an `ask` rule of yours or of this project may outrank them", host.EditCommand(configPath()))
	}
	return name.OK("the intercom's tools and the monitor need no approval")
}
