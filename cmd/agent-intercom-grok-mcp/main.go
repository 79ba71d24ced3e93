// Command agent-intercom-grok-mcp is the MCP server of one session, in any host. It is a program of its own
// because mcp-go takes several milliseconds to load, which the shell commands and the jobs would pay too.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"agent-intercom/internal/host/hosts"
	"agent-intercom/internal/inert"
	"agent-intercom/internal/program"
	"agent-intercom/plugin"
)

func main() {
	// The start is short, uses two threads and makes much garbage, which is collected when the host no longer waits.
	usual := debug.SetGCPercent(400)
	time.AfterFunc(50*time.Millisecond, func() {
		runtime.GOMAXPROCS(1) // From here the work is serial. More threads would only wake each other, which costs a third of a send.
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	})
	if err := plugin.Serve(context.Background(), options(os.Args[1:])); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program.Shell, inert.Text(err.Error()))
		os.Exit(1)
	}
}

// options reads the command line. `agent-intercom mcp` hands its own over, which starts with "mcp".
// Under its own name, this program takes a client that it does not know for Grok.
func options(args []string) (options plugin.Options) {
	if len(args) > 0 && args[0] == "mcp" {
		args = args[1:]
	} else {
		options.Assumed = hosts.Assumed
	}
	flags := flag.NewFlagSet(program.Server, flag.ExitOnError)
	flags.StringVar(&options.Tools, "tools", "", "serve only one half: intercom or executor")
	_ = flags.Parse(args) // It exits on an error.
	if flags.NArg() > 0 {
		flags.Usage()
		os.Exit(2)
	}
	return options
}
