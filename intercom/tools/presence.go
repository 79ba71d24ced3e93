package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
)

// Self is the result of intercom_whoami.
type Self struct {
	SessionID string `json:"session_id"`
	Name      string `json:"name"`
	Cwd       string `json:"cwd"`
	Model     string `json:"model"`
}

// Whoami names the session.
func (d Desk) Whoami(context.Context, struct{}) (Self, error) {
	self, err := d.Session.Self()
	return Self{SessionID: self.ID, Name: self.Name, Cwd: self.Cwd, Model: self.Model}, err
}

// Status is the result of intercom_status.
type Status struct {
	Connected      bool   `json:"connected"`
	SessionID      string `json:"session_id"`
	ActiveSessions int    `json:"active_sessions"`
	Unread         int    `json:"unread_messages"`
	PendingAsks    int    `json:"pending_asks"`
	Tasks
	presence.Reach
	Monitor  string        `json:"monitor,omitempty"`
	Setup    string        `json:"setup,omitempty"`
	Broker   string        `json:"broker,omitempty"`
	StateDir presence.Root `json:"state_dir"`
}

// Status says what is outstanding, and what stands between mail and a wake.
func (d Desk) Status(context.Context, struct{}) (Status, error) {
	self, err := d.Session.Self()
	if err != nil {
		return Status{}, err
	}
	online, listErr := d.Session.Store().Peers(self.Scope, false)
	open, openErr := d.Session.Outstanding(maxListed)
	status := Status{Connected: true, SessionID: self.ID, ActiveSessions: len(online), Unread: self.Unread,
		PendingAsks: open.AskCount, Reach: self.Reach, Broker: d.Session.BrokerState(), StateDir: d.Session.Store().Root()}
	advice := self.Seat().Advice()
	status.Monitor, status.Setup = advice.Monitor, advice.Setup
	return excerpt.Fit(d.Limit, maxListed, func(n int) Status {
		status.Tasks = tasks(open, n)
		return status
	}), cmp.Or(listErr, openErr)
}

// ListArgs are the arguments of intercom_list.
type ListArgs struct {
	Scope          string `json:"scope,omitempty" enum:"machine,directory,repo"`
	IncludeSelf    bool   `json:"include_self,omitempty"`
	IncludeOffline bool   `json:"include_offline,omitempty"`
	Offset         int    `json:"offset,omitempty"`
}

// Listing is the result of intercom_list.
type Listing struct {
	Sessions   []Session `json:"sessions"`
	NextOffset int       `json:"next_offset,omitempty"`
}

// Session is a peer in a Listing.
type Session struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	Host         host.Kind `json:"host"`
	Cwd          string    `json:"cwd"`
	Model        string    `json:"model"`
	PID          int       `json:"pid"`
	StartedAt    int64     `json:"startedAt"`
	LastActivity int64     `json:"lastActivity"`
	// Status is the peer's summary or, without one, busy, idle or offline.
	Status       string `json:"status"`
	TrustedLocal bool   `json:"trustedLocal"`
	Origin       string `json:"origin"`
	Online       bool   `json:"online"`
	Unread       int    `json:"unread,omitempty"`
	presence.Reach
}

// List lists the peers of the session's scope.
func (d Desk) List(_ context.Context, args ListArgs) (Listing, error) {
	self, err := d.Session.Self()
	if err != nil {
		return Listing{}, err
	}
	place, known := map[string]func(string) string{
		"machine":   func(string) string { return "here" },
		"directory": func(cwd string) string { return cwd },
		"repo":      intercom.Repository,
	}[cmp.Or(args.Scope, "machine")]
	if !known {
		return Listing{}, fmt.Errorf("scope must be machine, directory or repo, not %.40q", args.Scope)
	}
	here := place(self.Cwd)
	peers, err := d.Session.Store().Peers(self.Scope, args.IncludeOffline)
	peers = slices.DeleteFunc(peers, func(p intercom.Peer) bool {
		return here == "" || place(p.Cwd) != here || p.ID == self.ID && !args.IncludeSelf
	})
	start := min(max(args.Offset, 0), len(peers))
	var listing Listing
	sessions := newPage[Session](d.Limit - envelope)
	for i, peer := range peers[start:] {
		if !sessions.add(0, func(int) Session { return SessionOf(peer) }) {
			listing.NextOffset = start + i
			break
		}
	}
	listing.Sessions = sessions.items
	return listing, err
}

// SessionOf shows a peer.
func SessionOf(p intercom.Peer) Session {
	status := "offline"
	if p.Online {
		status = cmp.Or(p.Summary, p.Activity, "idle")
	}
	return Session{ID: p.ID, Name: p.Name, Host: p.Host, Cwd: p.Cwd, Model: p.Model, PID: p.PID, StartedAt: p.StartedAt, LastActivity: p.ActiveAt,
		Status: status, TrustedLocal: p.Host != host.Broker, Origin: origin(p.Host), Online: p.Online, Unread: p.Unread, Reach: p.Reach}
}

func origin(kind host.Kind) string {
	if kind == host.Shell || kind == host.Broker {
		return string(kind)
	}
	return "local"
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

// SetSummary sets the status that peers see.
func (d Desk) SetSummary(_ context.Context, args SummaryArgs) (Summary, error) {
	summary, err := d.Session.SetSummary(args.Summary)
	return Summary{OK: true, Summary: summary}, err
}
