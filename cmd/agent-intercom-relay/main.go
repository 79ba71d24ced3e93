// Command agent-intercom-relay carries a linked machine's mail, and does the part of `link` and `unlink` that needs NATS.
// It is a program of its own, so that a machine that is not linked neither builds nor loads the NATS client.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/relay"
	"agent-intercom/internal/host"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintf(os.Stderr, "This program is started when it is needed. See `%s link --help`.\n", host.Product)
		os.Exit(2)
	}
	if err := run(nats.Verb(os.Args[1]), nats.In(os.Args[2])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(verb nats.Verb, folder nats.Folder) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if verb == nats.Serve {
		return relay.Serve(ctx, folder, os.NewFile(3, "the relay's lock"))
	}
	var request nats.LinkRequest
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return err
	}
	result, err := perform(ctx, verb, folder, request)
	if err != nil {
		return err
	}
	output := json.NewEncoder(os.Stdout)
	output.SetEscapeHTML(false) // A person reads the permissions, in which > is a wildcard.
	output.SetIndent("", "  ")
	return output.Encode(result)
}

func perform(ctx context.Context, verb nats.Verb, folder nats.Folder, request nats.LinkRequest) (any, error) {
	switch verb {
	case nats.Connect:
		return struct{}{}, relay.Link(ctx, folder, request)
	case nats.Prepare:
		return relay.Prepare(ctx, folder, request.Link)
	case nats.Check:
		return relay.Check(ctx, folder)
	case nats.Leave:
		return relay.Unlink(ctx, folder)
	}
	return nil, fmt.Errorf("there is no verb %q", verb)
}
