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
	// Caveat says what may still hold up the session once it has been woken.
	Caveat string `json:"-"`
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
	reach := Reach{Blocked: b.Dialog(turn)}
	reach.Activity = activity(turn, reach.Blocked)
	obstacle := h.Obstacle(owner.Native, turn, route)
	if turn.MailAsks {
		obstacle = "that " + h.Traits().Title + " session asks its user before it reads mail, as in plan mode; the mail waits until that changes or its user has it read"
	}
	switch {
	case obstacle == "":
		reach.Route, reach.Caveat = route, owner.Caveat
		reach.Unseen = reach.Activity != "" && !h.Seen(owner.Native, turn)
	case b.Mark().Read().Listening:
		reach.Route = Wait
	case turn.Busy && !turn.MailAsks:
		reach.Route = Hook
	case owner.Headless:
		reach.Obstacle = "it is headless; it must call intercom_pending"
	default:
		reach.Obstacle = obstacle
	}
	return reach
}

// Dialog is what keeps the peer from its work until a person acts, if anything does.
func (b Box) Dialog(turn Turn) host.Dialog {
	if turn.MailAsks && !turn.Busy && b.Mark().Read().Oldest != 0 {
		return host.MailDialog
	}
	return turn.Blocked
}

func activity(turn Turn, dialog host.Dialog) string {
	switch {
	case dialog != "":
		return Blocked
	case turn.Busy:
		return Busy
	case turn != Turn{}:
		return Idle
	}
	return ""
}
