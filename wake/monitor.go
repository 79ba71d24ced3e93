package wake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// serverPatience outlasts a host's restart of a server.
const serverPatience = 10 * time.Second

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
	served := time.Now()
	l.over = func(owner presence.Owner) bool {
		if owner.Box.Alive().Held() {
			served = time.Now()
		}
		return owner.Headless || !owner.Process.Alive() || time.Since(served) > serverPatience
	}
	return l.takeOver(ctx)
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

// Wait stands in where a host runs no monitor. It returns the first notice, or "" if a monitor or
// another waiter is there to give it, if the session is headless, or if parent has gone.
func Wait(ctx context.Context, seat presence.Seat, parent host.Process) (notice string) {
	lock, err := seat.Waker(presence.Waiter).Take()
	if err != nil {
		return ""
	}
	defer lock.Close()
	l := loop{seat: seat, route: presence.Waiter, watcher: new(presence.Watcher)}
	l.over = func(owner presence.Owner) bool {
		return owner.Headless || !parent.Alive() || seat.Waker(presence.Monitor).Held()
	}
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
			if !n.ByHook {
				n.Forget()
			}
		})
	}
	return l.run(ctx)
}
