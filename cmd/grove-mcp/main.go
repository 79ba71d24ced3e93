// Command grove-mcp is the MCP server that `grove mcp` becomes. It is a program of its own because
// mcp-go takes several milliseconds to load, which every shell command would pay too.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"

	"agent-intercom/cmd/grove/session"
	"agent-intercom/grove/tools"
)

func main() {
	home := flag.String("home", "", "the data directory (default $GROVE_HOME, or ~/.grove)")
	// The word mcp comes along only so that a process list shows the command that was given.
	args := slices.DeleteFunc(os.Args[1:], func(arg string) bool { return arg == "mcp" })
	_ = flag.CommandLine.Parse(args) // It exits on an error.
	if err := tools.Serve(context.Background(), *home, session.Caller); err != nil {
		fmt.Fprintln(os.Stderr, "grove:", err)
		os.Exit(1)
	}
}
