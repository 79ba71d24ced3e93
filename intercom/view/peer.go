package view

import (
	"cmp"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/host"
)

// Listing is a page of peers.
type Listing struct {
	Sessions   []Session `json:"sessions"`
	NextOffset int       `json:"next_offset,omitempty"`
}

// ListingOf shows the peers from offset on.
func ListingOf(peers []intercom.Peer, offset, limit int) Listing {
	return fitList(limit, each(peers, SessionOf), offset, func(listed []Session, next int) Listing { return Listing{listed, next} })
}

// Session is a peer in a Listing.
type Session struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Host is the peer's Label.
	Host         host.Kind `json:"host"`
	Machine      string    `json:"machine,omitempty"`
	Cwd          string    `json:"cwd"`
	Model        string    `json:"model"`
	PID          int       `json:"pid"`
	StartedAt    int64     `json:"startedAt"`
	LastActivity int64     `json:"lastActivity"`
	// Status is offline or blocked, or else the peer's summary or, without one, busy or idle.
	Status       string `json:"status"`
	TrustedLocal bool   `json:"trustedLocal"`
	Origin       string `json:"origin"`
	Online       bool   `json:"online"`
	Unread       int    `json:"unread,omitempty"`
	presence.Reach
	tree.Doing
}

// SessionOf shows a peer.
func SessionOf(p intercom.Peer) Session {
	status := cmp.Or(p.Summary, p.Activity, presence.Idle)
	if !p.Online {
		status = "offline"
	} else if p.Activity == presence.Blocked {
		status = presence.Blocked
	}
	return Session{ID: p.ID, Name: p.Name, Host: host.Kind(p.Label()), Machine: p.Machine, Cwd: p.Cwd, Model: p.Model, PID: p.PID,
		StartedAt: p.StartedAt, LastActivity: p.ActiveAt, Status: status, TrustedLocal: !p.Remote(), Origin: origin(p.Party),
		Online: p.Online, Unread: p.Unread, Reach: p.Reach, Doing: p.Doing}
}
