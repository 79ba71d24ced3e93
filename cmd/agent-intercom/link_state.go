package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agent-intercom/intercom/nats"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

// linkState is what `link` shows.
type linkState struct {
	Linked      bool    `json:"linked"`
	Machine     string  `json:"machine,omitempty"`
	Server      string  `json:"server,omitempty"`
	Connected   bool    `json:"connected"`
	RoundTripMS float64 `json:"round_trip_ms,omitempty"`
	// Online names the other machines that are connected.
	Online []string `json:"online,omitempty"`
	Error  string   `json:"error,omitempty"`
}

// showLink fails if the machine is linked and cannot connect.
func (s *shell) showLink(ctx context.Context) error {
	folder, err := linkFolder()
	if err != nil {
		return err
	}
	link, err := folder.Read()
	if errors.Is(err, nats.ErrNotLinked) {
		return s.print(linkState{}, func() string {
			return fmt.Sprintf("This machine is not linked. See `%s link --help`.\n", host.Product)
		})
	}
	if err != nil {
		return err
	}
	announceBuild(nats.RelayProgram)
	status, failure := folder.Examine(ctx)
	state := linkState{Linked: true, Machine: link.Machine, Server: link.Address(), Connected: failure == nil,
		RoundTripMS: status.RoundTrip.Seconds() * 1000, Online: status.Online}
	if failure != nil {
		state.Error = failure.Error()
	}
	if err := s.print(state, state.text); err != nil {
		return err
	}
	return failure
}

func (state linkState) text() string {
	text := fmt.Sprintf("This machine is %s, linked to %s.\n", state.Machine, inert.Line(state.Server))
	switch {
	case !state.Connected:
		return text
	case len(state.Online) == 0:
		return text + fmt.Sprintf("A round trip takes %.1f ms. No other machine is online.\n", state.RoundTripMS)
	}
	return text + fmt.Sprintf("A round trip takes %.1f ms. Online: %s.\n", state.RoundTripMS, inert.Line(strings.Join(state.Online, ", ")))
}
