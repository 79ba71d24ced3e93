package wake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

const (
	// serverPatience outlasts a host's restart of a server.
	serverPatience = 10 * time.Second
	// exitPatience outlasts a server's change of address.
	exitPatience = time.Second
)

// FindSeat finds the live session with this intercom id or host's id. It waits for one that may still be starting.
func FindSeat(ctx context.Context, root presence.Root, id string) (presence.Seat, error) {
	deadline := time.Now().Add(serverPatience)
	for time.Now().Before(deadline) && ctx.Err() == nil {
		for _, seat := range root.Seats() {
			owner := seat.Owner().Read()
			if (owner.ID == id || owner.Peer == id) && owner.Process.Alive() {
				return seat, nil
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
	return "", fmt.Errorf("no live session has the id %.140q in %s; intercom_status gives the exact command", id, root)
}

// Monitor wakes the session in seat for as long as its host and server live: through waker or, if that is nil, by lines on out.
// It returns at once if the session is headless, or if another process wakes it.
func Monitor(ctx context.Context, seat presence.Seat, waker host.Waker, out io.Writer) error {
	if seat.Owner().Read().Headless || seat.Waker(presence.Leader).Held() {
		return nil
	}
	l := printing(seat, out)
	if waker != nil {
		l = waking(ctx, seat, waker)
	}
	lock, err := seat.Waker(l.route).Take()
	if errors.Is(err, presence.ErrHeld) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	serverGone := absentFor(serverPatience)
	l.over = func(owner presence.Owner) bool { return owner.Headless || !owner.Process.Alive() || serverGone(owner) }
	return l.takeOver(ctx)
}

// absentFor returns a test of whether a session's server has been found missing for this long.
func absentFor(patience time.Duration) func(presence.Owner) bool {
	var since time.Time
	return func(owner presence.Owner) bool {
		switch {
		case owner.Box.Alive().Held():
			since = time.Time{}
			return false
		case since.IsZero():
			since = time.Now()
		}
		return time.Since(since) >= patience
	}
}

// MonitorParent prints a line for each notice until parent, the host that started it, has gone. It never ends sooner,
// since a host may spend a model turn on a monitor's exit. So a second monitor waits for the first to go.
func MonitorParent(ctx context.Context, seat presence.Seat, parent host.Process, out io.Writer) error {
	lock := awaitRoute(ctx, seat.Waker(presence.Monitor), parent.Alive)
	if lock == nil {
		return nil
	}
	defer lock.Close()
	l := printing(seat, out)
	l.over = func(presence.Owner) bool { return !parent.Alive() }
	return l.takeOver(ctx)
}

// Wait returns the next notice. It returns "" if another waiter is there to give it, or once parent or its server has gone.
func Wait(ctx context.Context, seat presence.Seat, parent host.Process) (notice string) {
	lock, err := seat.Waker(presence.Waiter).Take()
	if err != nil {
		return ""
	}
	defer lock.Close()
	// The waiter is a hook itself. At the very first start it waits for the build, while the other hooks are skipped.
	faultlog.Record(host.StateDir(), "recording a session's start", seat.Turn().Update(func(turn *presence.Turn) { turn.Hooked = true }))
	l := loop{seat: seat, route: presence.Waiter, watcher: new(presence.Watcher)}
	// A Claude Code that is about to exit stops its servers, and then waits half a minute for us.
	serverGone := absentFor(exitPatience)
	l.over = func(owner presence.Owner) bool { return !parent.Alive() || owner.Box != "" && serverGone(owner) }
	l.tell = func(text string) error {
		notice = text
		return io.EOF
	}
	_ = l.run(ctx) // It ends only by over, tell or ctx.
	return notice
}

func printing(seat presence.Seat, out io.Writer) *loop {
	return &loop{seat: seat, route: presence.Monitor, watcher: new(presence.Watcher), tell: func(notice string) error {
		_, err := fmt.Fprintln(out, notice)
		return err
	}}
}

// takeOver runs the loop in place of an earlier monitor, whose last notice may have died with it.
func (l *loop) takeOver(ctx context.Context) error {
	if box := l.seat.Owner().Read().Box; box != "" {
		_ = box.Notice().Update(func(n *presence.Notice) { // If this fails, a reminder follows.
			if n.Route == l.route && !n.ByHook {
				n.Forget()
			}
		})
	}
	return l.run(ctx)
}
