package presence

import "agent-intercom/internal/host"

// Route is how a session learns of mail.
type Route string

// The routes. The first three wake an idle session.
const (
	Leader  Route = "leader"  // an interjection through Grok's leader
	Monitor Route = "monitor" // a line from the monitor
	Waiter  Route = "waiter"  // the exit of Claude's asyncRewake hook
	Hook    Route = "hook"    // a hook of the running turn, if that was not interrupted
	Wait    Route = "wait"    // a call that is waiting for mail
)

// Reach says what mail would do to a live session now.
type Reach struct {
	// Activity is busy or idle, or empty where no hook tells us.
	Activity string `json:"activity,omitempty"`
	Route    Route  `json:"wake,omitempty"`
	// Unseen means that the guard hook limits what a woken turn may do.
	Unseen bool `json:"unseen,omitempty"`
	// Obstacle says why there is no route, and what makes one.
	Obstacle string `json:"no_wake,omitempty"`
}

// Reach looks at the session in seat, which is empty for a peer without a host.
func (b Box) Reach(seat Seat) (reach Reach) {
	var owner Owner
	var turn Turn
	if seat != "" {
		owner, turn, reach.Route = seat.Owner().Read(), seat.Turn().Read(), seat.route()
	}
	if turn.Busy {
		reach.Activity = "busy"
	} else if turn != (Turn{}) {
		reach.Activity = "idle"
	}
	barred := !owner.MayWake(reach.Route, turn)
	switch {
	case reach.Route != "" && !barred:
		reach.Unseen = owner.Host == host.Grok && reach.Activity != "" && !owner.Seen(turn)
	case b.Mark().Read().Listening:
		reach.Route = Wait
	case turn.Busy:
		reach.Route = Hook
	case barred:
		reach.Route = ""
		reach.Obstacle = "nobody can see that session, and its guard hook or allow rules are missing; type a prompt there, or run `" + host.SetupCommand() + "` and restart it"
	default:
		reach.Obstacle = obstacle(owner)
	}
	return reach
}

func obstacle(owner Owner) string {
	switch {
	case owner.Headless:
		return "it is headless; it must call intercom_pending"
	case owner.Host == host.Grok:
		return "its monitor is not running; prompt it once, or open it with `" + host.Product + " grok`"
	case owner.Host == host.Claude:
		return "its monitor and hooks are not running; use /reload-plugins there"
	default:
		return "its host has no wake; it must call intercom_pending with wait_ms"
	}
}

func (s Seat) route() Route {
	for _, route := range []Route{Leader, Monitor, Waiter} {
		if s.Waker(route).Held() {
			return route
		}
	}
	return ""
}
