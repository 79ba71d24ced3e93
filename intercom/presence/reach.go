package presence

import (
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

// Route is how a session learns of mail.
type Route = host.Route

// The routes. The first three wake an idle session.
const (
	Leader        = host.Leader
	Monitor       = host.Monitor
	Waiter        = host.Waiter
	Hook    Route = "hook" // a hook of the running turn, if that was not interrupted
	Wait    Route = "wait" // a call that is waiting for mail
)

// The values of Reach.Activity.
const (
	Idle    = "idle"
	Busy    = "busy"
	Blocked = "blocked"
)

// Reach says what mail would do to a live session now.
type Reach struct {
	// Activity is empty where the host tells us nothing.
	Activity string `json:"activity,omitempty"`
	// Blocked is the dialog at which a blocked session waits for its user.
	Blocked host.Dialog `json:"blocked_at,omitempty"`
	Route   Route       `json:"wake,omitempty"`
	// Unseen means that the guard hook limits what a woken turn may do.
	Unseen bool `json:"unseen,omitempty"`
	// Obstacle says why there is no route, and what makes one.
	Obstacle string `json:"no_wake,omitempty"`
}

// Reach looks at the session in seat, which is empty for a peer without a host.
func (b Box) Reach(seat Seat) Reach {
	var owner Owner
	var turn Turn
	var route Route
	if seat != "" {
		owner, turn = seat.Owner().Read(), seat.Turn().Read()
		route = seat.Route(owner.Host)
	}
	h := hosts.Of(owner.Host)
	reach := Reach{Activity: activity(turn), Blocked: turn.Blocked}
	obstacle := h.Obstacle(owner.Native, turn, route)
	switch {
	case obstacle == "":
		reach.Route = route
		reach.Unseen = reach.Activity != "" && !h.Seen(owner.Native, turn)
	case b.Mark().Read().Listening:
		reach.Route = Wait
	case turn.Busy:
		reach.Route = Hook
	case owner.Headless:
		reach.Obstacle = "it is headless; it must call intercom_pending"
	default:
		reach.Obstacle = obstacle
	}
	return reach
}

func activity(turn Turn) string {
	switch {
	case turn.Blocked != "":
		return Blocked
	case turn.Busy:
		return Busy
	case turn != Turn{}:
		return Idle
	}
	return ""
}
