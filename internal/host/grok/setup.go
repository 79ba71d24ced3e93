package grok

import (
	"os"
	"path/filepath"
	"strings"

	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

const (
	intercomRule = "MCPTool(" + ToolPrefix + "intercom_*)"
	// The mail about a job's end points to task_status, which only reads.
	statusRule = "MCPTool(" + ToolPrefix + "task_status)"
)

func monitorRule() string {
	return "Bash(" + commandWord(filepath.Join(host.BinDir(), host.WakeProgram)) + " monitor *)"
}

// allowRules approve in advance what a woken session needs, and nothing else.
func allowRules() []string { return []string{intercomRule, statusRule, monitorRule()} }

func configPath() string { return filepath.Join(Home(), "config.toml") }

// hooksPath is where setup puts the hooks, since Grok does not load a plugin's at start.
func hooksPath() string { return filepath.Join(Home(), "hooks", host.Product+".json") }

// HooksFile is the content of Grok's hooks file. The command needs no --host, which defaults to Grok.
func HooksFile() []byte { return host.HooksFile("hook", hookEvents()) }

// Program is Grok's program.
func (Host) Program() check.Program {
	program := check.Program{Name: "grok", Path: Executable(), Tested: "1.0.41", Install: "npm install -g @xai-official/grok"}
	if os.Getenv("GROK_BIN") != "" {
		program.Install = "unset GROK_BIN   # or point it at a newer Grok Build that runs"
	}
	return program
}

// Install adds the hooks and the allow rules.
func (Host) Install() ([]host.Change, error) {
	hooks := host.WriteFile(hooksPath(), HooksFile(), 0o600, "write the hooks that announce mail and guard an unattended turn")
	rules, err := host.EditFile(configPath(), listRules("allow, without asking:"), withRules)
	return append(hooks, rules...), err
}

// Remove takes the rules out first, since a session that they let be woken unattended relies on the hooks to guard it.
func (Host) Remove() ([]host.Change, error) {
	rules, err := host.EditFile(configPath(), listRules("no longer allow:"), withoutRules)
	return append(rules, host.DeleteFile(hooksPath(), "delete the hooks")...), err
}

func listRules(heading string) string { return heading + "\n  " + strings.Join(allowRules(), "\n  ") }
