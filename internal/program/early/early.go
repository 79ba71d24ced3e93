// Package early turns a plain `agent-intercom mcp` or `grove mcp` into its server before the rest of the
// program has loaded, which takes about 2 ms off the start. Go loads a package as soon as its imports are
// ready, so this one must import nothing more.
package early

import (
	"os"
	"syscall"
)

func init() {
	if len(os.Args) != 2 || os.Args[1] != "mcp" {
		return
	}
	self, err := os.Executable()
	if err != nil {
		return
	}
	// A server's name is its program's with one of these endings. If neither starts, the mcp command tries again and says why.
	for _, ending := range []string{"-grok-mcp", "-mcp"} {
		_ = syscall.Exec(self+ending, os.Args, os.Environ())
	}
}
