package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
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
	// Waiting counts for each machine the mail that it has yet to confirm.
	Waiting map[string]int `json:"waiting,omitempty"`
	Error   string         `json:"error,omitempty"`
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
	if state.Waiting, err = waitingMail(ctx, folder); err != nil {
		return err
	}
	if err := s.print(state, state.text); err != nil {
		return err
	}
	return failure
}

func waitingMail(ctx context.Context, folder nats.Folder) (map[string]int, error) {
	store, err := intercom.Open(ctx, folder.StateDir())
	if err != nil {
		return nil, err
	}
	defer store.CloseAtExit()
	peers, err := store.Everyone()
	waiting := map[string]int{}
	for _, peer := range peers {
		if peer.Machine != "" && peer.Unread > 0 { // Mail to a remote peer is unread here until its machine has it.
			waiting[peer.Machine] += peer.Unread
		}
	}
	return waiting, err
}

func (state linkState) text() string {
	lines := []string{fmt.Sprintf("This machine is %s, linked to %s.", state.Machine, state.Server)}
	if state.Connected {
		lines = append(lines, fmt.Sprintf("A round trip takes %.1f ms. Other machines online: %s.",
			state.RoundTripMS, cmp.Or(strings.Join(state.Online, ", "), "none")))
	}
	for _, machine := range slices.Sorted(maps.Keys(state.Waiting)) {
		lines = append(lines, fmt.Sprintf("Waiting for %s: %s.", machine, show.Count(state.Waiting[machine], "message")))
	}
	return inert.Text(strings.Join(lines, "\n")) + "\n"
}
