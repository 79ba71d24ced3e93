package show

import (
	"cmp"
	"strconv"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

// NobodyHere stands in for an empty list of peers.
const NobodyHere = "Nobody is here. Start a session: " + host.Product + " grok --name worker"

// PeerColumns heads the cells of Peer.
func PeerColumns() []string {
	return []string{"NAME", "HOST", "STATE", "WAKE", "UNREAD", "FOLDER", "DOING"}
}

// Peer is a row of a table. In a pipe it has the whole path, and the id as one more cell.
func (s Screen) Peer(peer view.Session) []string {
	unread := Dim
	if peer.Unread > 0 {
		unread = Yellow
	}
	var summary string
	if peer.Online && peer.Status != cmp.Or(peer.Activity, presence.Idle) {
		summary = peer.Status
	}
	if peer.Blocked != "" {
		summary = "at " + string(peer.Blocked)
	}
	doing := describe(summary, peer.Doing)
	row := []string{s.Paint(Cyan, inert.Line(peer.Name)), string(peer.Host), s.State(peer), s.wake(peer), s.Paint(unread, strconv.Itoa(peer.Unread))}
	if s.Width == 0 {
		return append(row, inert.Line(peer.Cwd), doing, inert.Line(peer.ID))
	}
	return append(row, Tail(Folder(peer.Cwd), s.Width/5), doing)
}

// State is busy, idle, blocked, offline or, where no hook tells, online.
func (s Screen) State(peer view.Session) string {
	switch {
	case !peer.Online:
		return s.Paint(Dim, "offline")
	case peer.Activity == presence.Blocked:
		return s.Paint(Red, peer.Activity)
	case peer.Activity == presence.Busy:
		return s.Paint(Yellow, peer.Activity)
	}
	return s.Paint(Green, cmp.Or(peer.Activity, "online"))
}

func (s Screen) wake(peer view.Session) string {
	switch {
	case !peer.Online, peer.Route == "" && (peer.Obstacle == "" || string(peer.Host) == string(intercom.Shell)):
		return s.Paint(Dim, "-") // A broker does not say, and nothing is meant to wake a shell address.
	case peer.Route == "":
		return s.Paint(Red, "none")
	}
	return string(peer.Route)
}
