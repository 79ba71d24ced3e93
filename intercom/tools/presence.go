package tools

import (
	"context"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/excerpt"
)

// Self is the result of intercom_whoami.
type Self struct {
	SessionID string `json:"session_id"`
	Name      string `json:"name"`
	Cwd       string `json:"cwd"`
	Model     string `json:"model"`
}

func (c call) whoami(context.Context, struct{}) (Self, error) {
	self, err := c.session.Self()
	return Self{SessionID: self.ID, Name: self.Name, Cwd: self.Cwd, Model: self.Model}, err
}

// Status is the result of intercom_status: what is outstanding, and what stands between mail and a wake.
type Status struct {
	Connected      bool   `json:"connected"`
	SessionID      string `json:"session_id"`
	ActiveSessions int    `json:"active_sessions"`
	Unread         int    `json:"unread_messages"`
	PendingAsks    int    `json:"pending_asks"`
	view.Tasks
	presence.Reach
	Monitor string `json:"monitor,omitempty"`
	Setup   string `json:"setup,omitempty"`
	// Links has the state of each transport that is in use, by its name. That of the broker is in a field of its own.
	Broker   string            `json:"broker,omitempty"`
	Links    map[string]string `json:"links,omitempty"`
	StateDir presence.Root     `json:"state_dir"`
}

func (c call) status(context.Context, struct{}) (Status, error) {
	self, err := c.session.Self()
	if err != nil {
		return Status{}, err
	}
	online, err := c.session.Store().Peers(self.Scope, false)
	if err != nil {
		return Status{}, err
	}
	open, err := c.session.Outstanding(view.MaxListed)
	if err != nil {
		return Status{}, err
	}
	advice, links := self.Seat().Advice(), c.session.LinkStates()
	status := Status{Connected: true, SessionID: self.ID, ActiveSessions: len(online), Unread: self.Unread, PendingAsks: open.Asks.Count,
		Reach: self.Reach, Monitor: advice.Monitor, Setup: advice.Setup, Broker: links["broker"], Links: links, StateDir: c.session.Store().Root()}
	delete(links, "broker")
	return excerpt.Fit(c.limit, view.MaxListed, func(n int) Status {
		status.Tasks = view.TasksOf(open, n)
		return status
	}), nil
}

// ListArgs are the arguments of intercom_list.
type ListArgs struct {
	Scope          intercom.Within `json:"scope,omitempty" enum:"machine,directory,repo"`
	IncludeSelf    bool            `json:"include_self,omitempty"`
	IncludeOffline bool            `json:"include_offline,omitempty"`
	Offset         int             `json:"offset,omitempty"`
}

func (c call) list(_ context.Context, args ListArgs) (Listing, error) {
	peers, err := c.session.List(intercom.Listing{Within: args.Scope, Self: args.IncludeSelf, Offline: args.IncludeOffline})
	return view.ListingOf(peers, args.Offset, c.limit), err
}

// SummaryArgs are the arguments of intercom_set_summary.
type SummaryArgs struct {
	Summary string `json:"summary" jsonschema:"Up to 512 characters"`
}

// Summary is the result of intercom_set_summary.
type Summary struct {
	OK      bool   `json:"ok"`
	Summary string `json:"summary"`
}

func (c call) setSummary(_ context.Context, args SummaryArgs) (Summary, error) {
	summary, err := c.session.SetSummary(args.Summary)
	return Summary{OK: true, Summary: summary}, err
}
