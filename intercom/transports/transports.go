// Package transports is the registry of the intercom's transports.
package transports

import (
	"context"

	"agent-intercom/intercom"
	"agent-intercom/intercom/broker"
	"agent-intercom/intercom/nats"
)

var all = []intercom.Transport{
	broker.Transport{},
	nats.Transport{},
}

// Open opens the state folder dir with every transport, so that its sessions can write to remote peers.
func Open(ctx context.Context, dir string) (*intercom.Store, error) {
	return intercom.Open(ctx, dir, all...)
}

// CheckSettings refuses a wrong value in any transport's variables.
func CheckSettings() error {
	for _, transport := range all {
		if checker, ok := transport.(intercom.SettingsChecker); ok {
			if err := checker.CheckSettings(); err != nil {
				return err
			}
		}
	}
	return nil
}
