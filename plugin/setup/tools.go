package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/host"
	"agent-intercom/internal/program"
)

// Tools names the families of tools that the plugin shows a model, in the order of allTools. plugin/launch relies on that order.
type Tools []string

var allTools = Tools{"intercom", "executor", "grove"}

// toolFiles are the skills and agents that are of no use without a family's tools.
var toolFiles = map[string][]string{
	"intercom": {"skills/grok-intercom"},
	"executor": {"skills/grok-executor", "agents"},
	"grove":    {"skills/grove"},
}

func toolsPath() string { return filepath.Join(program.DataDir(), "tools") }

// ParseTools reads a list with commas, or "all".
func ParseTools(list string) (Tools, error) {
	var named Tools
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		name = strings.TrimSpace(name)
		switch {
		case name == "all":
			named = allTools
		case slices.Contains(allTools, name):
			named = append(named, name)
		default:
			return nil, fmt.Errorf("%q is not all or one of %s", name, strings.Join(allTools, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(allTools), func(name string) bool { return !slices.Contains(named, name) }), nil
}

// ChosenTools is the user's last choice, or all of them.
func ChosenTools() Tools {
	saved, _ := os.ReadFile(toolsPath()) // There is none until the user chooses.
	if tools, err := ParseTools(string(saved)); err == nil {
		return tools
	}
	return allTools
}

// Choose returns the change that makes these the tools of new sessions.
func (t Tools) Choose() []host.Change {
	if slices.Equal(t, allTools) {
		return host.DeleteFile(toolsPath(), "show models all of the tools")
	}
	list := strings.Join(t, ",")
	return host.WriteFile(toolsPath(), []byte(list+"\n"), 0o600, "show models only these tools: "+list)
}

func (t Tools) unusedFiles() (paths []string) {
	for name, files := range toolFiles {
		if !slices.Contains(t, name) {
			paths = append(paths, files...)
		}
	}
	return paths
}
