package host

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"
)

// HookEvents are the events that the helper's hook command wants from both hosts.
var HookEvents = []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure", "SessionEnd"}

// The start of the names that each host gives to the intercom's tools.
const (
	GrokToolPrefix   = Product + "__intercom_"
	ClaudeToolPrefix = "mcp__plugin_" + Product + "_" + Product + "__intercom_"
)

// GrokHooksFile is where setup puts the hooks, since Grok does not load a plugin's at start.
func GrokHooksFile() string { return filepath.Join(GrokHome(), "hooks", Product+".json") }

// AllowRules pre-approve the intercom's tools and the monitor in Grok, and nothing else.
func AllowRules() []string {
	return []string{"MCPTool(" + GrokToolPrefix + "*)", "Bash(" + helperWord(filepath.Join(BinDir(), WakeProgram)) + " monitor *)"}
}

// MonitorCommand is the shell command that watches the mail of a native Grok session.
func MonitorCommand(sessionID string) string {
	return helperWord(Program(WakeProgram)) + " monitor " + ShellWord(sessionID)
}

// helperWord avoids quotes where it can, because Grok matches no rule to a quoted program.
func helperWord(path string) string {
	if rest, inHome := strings.CutPrefix(path, xdg.Home+"/"); inHome && ShellWord(path) != path {
		return "~/" + ShellWord(rest)
	}
	return ShellWord(path)
}

// SetupCommand is the shell command that installs the hooks and allow rules.
func SetupCommand() string { return ShellWord(Program(Product)) + " setup" }

// Program is the path of one of our programs: the stable one where it exists, else beside this one.
func Program(name string) string {
	stable := filepath.Join(BinDir(), name)
	self, selfErr := os.Executable()
	if _, err := os.Stat(stable); err == nil || selfErr != nil {
		return stable
	}
	return filepath.Join(filepath.Dir(self), name)
}

// ShellWord quotes text for a POSIX shell, if it needs quoting.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
