package host

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
)

// Product names the plugin, its MCP server, its main program and its folders.
const Product = "agent-intercom"

// WakeProgram is the helper behind hooks and monitors.
const WakeProgram = "agent-intercom-grok-wake"

// StateDir is the folder that holds mail, peers and locks.
func StateDir() string {
	return cmp.Or(os.Getenv("AGENT_INTERCOM_HOME"), filepath.Join(xdg.StateHome, Product))
}

// BinDir is where the programs stay across plugin updates, so that hooks and allow rules can name them.
// It depends on HOME alone, since hosts are started with differing XDG variables.
func BinDir() string {
	return filepath.Join(xdg.Home, ".local", "share", Product, "bin")
}

// GrokHome is the folder of Grok's configuration and sessions.
func GrokHome() string {
	return cmp.Or(os.Getenv("GROK_HOME"), filepath.Join(xdg.Home, ".grok"))
}

// ClaudeHome is the folder of Claude Code's settings and sessions.
func ClaudeHome() string {
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(xdg.Home, ".claude"))
}
