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

// serverPatience outlasts Grok's restart of a server.
const serverPatience = 10 * time.Second

// Monitor wakes the session with this native or intercom id, for as long as its host and server live:
// by a line on out or, given a socket, through Grok's leader. Where that is not wanted it returns at once.
func Monitor(ctx context.Context, root presence.Root, id, leaderSocket string, out io.Writer) error {
	seat, err := findSeat(ctx, root, id)
	if err != nil || seat.Owner().Read().Headless || seat.Waker(presence.Leader).Held() {
		return err
	}
	l := printing(seat, out)
	if leaderSocket != "" {
		l = interjecting(seat, leaderSocket)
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

// findSeat waits for a session that may still be starting.
func findSeat(ctx context.Context, root presence.Root, id string) (presence.Seat, error) {
	for deadline := time.Now().Add(serverPatience); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if seat := root.Seat(presence.GrokSeat(id)); seat.Owner().Read().Process.Alive() {
			return seat, nil
		}
		for _, seat := range root.Seats() {
			if owner := seat.Owner().Read(); owner.Peer == id && owner.Process.Alive() {
				return seat, nil
			}
		}
	}
	return "", fmt.Errorf("no live session has the id %.140q in %s; intercom_status gives the exact command", id, root)
}

// ClaudeMonitor prints a line for each notice until claude has gone. It never ends sooner, since
// Claude spends a model turn on a monitor's exit: a second one waits for the first to go.
func ClaudeMonitor(ctx context.Context, root presence.Root, claude host.Process, out io.Writer) error {
	seat := root.Seat(presence.ClaudeSeat(claude))
	for ; claude.Alive() && ctx.Err() == nil; time.Sleep(presence.Backstop) {
		if lock, err := seat.Waker(presence.Monitor).Take(); err == nil {
			defer lock.Close()
			l := printing(seat, out)
			l.over = func(presence.Owner) bool { return !claude.Alive() }
			return l.takeOver(ctx)
		}
	}
	return nil
}

// ClaudeWait stands in where Claude runs no monitor. It returns the first notice, or "" if a
// monitor or another waiter is there to give it, or claude has gone.
func ClaudeWait(ctx context.Context, root presence.Root, claude host.Process) (notice string) {
	seat := root.Seat(presence.ClaudeSeat(claude))
	lock, err := seat.Waker(presence.Waiter).Take()
	if err != nil {
		return ""
	}
	defer lock.Close()
	l := loop{seat: seat, route: presence.Waiter, watcher: new(presence.Watcher)}
	l.over = func(presence.Owner) bool { return !claude.Alive() || seat.Waker(presence.Monitor).Held() }
	l.tell = func(_ presence.Owner, text string) error {
		notice = text
		return io.EOF
	}
	_ = l.run(ctx) // It ends only by over, tell or ctx.
	return notice
}

func printing(seat presence.Seat, out io.Writer) *loop {
	return &loop{seat: seat, route: presence.Monitor, watcher: new(presence.Watcher), tell: func(_ presence.Owner, notice string) error {
		_, err := fmt.Fprintln(out, notice)
		return err
	}}
}

// takeOver runs the loop in place of an earlier monitor, whose last notice may have died with it.
func (l *loop) takeOver(ctx context.Context) error {
	if box := l.seat.Owner().Read().Box; box != "" {
		_ = box.Notice().Update(func(n *presence.Notice) { // Failing that, a reminder follows.
			if !n.ByHook {
				n.Forget()
			}
		})
	}
	return l.run(ctx)
}
