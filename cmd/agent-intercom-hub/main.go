// Command agent-intercom-hub is the server behind `agent-intercom hub`. It is a program of its own, so that only a
// machine that runs a hub builds the NATS server.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"agent-intercom/intercom/nats/hub"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/internal/host"
)

func main() {
	if len(os.Args) != 3 || os.Args[1] != "hub" {
		fmt.Fprintf(os.Stderr, "Start this program with `%s hub --listen HOST:PORT`.\n", host.Product)
		os.Exit(2)
	}
	if err := run(os.Args[2]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", host.Product, err)
		os.Exit(1)
	}
}

func run(listen string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	return hub.Run(ctx, register.In(host.StateDir()), listen, log.New(os.Stderr, "", log.LstdFlags))
}
