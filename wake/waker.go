package wake

import (
	"context"
	"errors"
	"io"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

// Start wakes the session in seat through waker, in the background, until ctx ends.
// It has taken the route by the time that it returns, unless another process has it.
func Start(ctx context.Context, seat presence.Seat, waker host.Waker, watcher *presence.Watcher) {
	l := waking(ctx, seat, waker)
	l.watcher = watcher
	route := seat.Waker(l.route)
	lock, err := route.Take()
	go func() {
		if err != nil {
			lock = awaitRoute(ctx, route, func() bool { return true })
		}
		if lock != nil {
			defer lock.Close()
			_ = l.run(ctx) // It ends only with ctx.
		}
	}()
}

// awaitRoute takes a route as soon as its holder lets go. It returns nil if ctx ends or the route is no longer wanted.
func awaitRoute(ctx context.Context, route presence.Lock, wanted func() bool) io.Closer {
	for ctx.Err() == nil && wanted() {
		if lock, err := route.Take(); err == nil {
			return lock
		}
		time.Sleep(retryDelay)
	}
	return nil
}

func waking(ctx context.Context, seat presence.Seat, waker host.Waker) *loop {
	return &loop{seat: seat, watcher: new(presence.Watcher), route: waker.Route(), tell: func(notice string) error {
		err := waker.Wake(ctx, notice)
		if errors.Is(err, host.ErrNotSent) {
			return err
		}
		// A host does not drop repeats, so a notice that may have arrived counts as given.
		faultlog.Record(host.StateDir(), "waking a session", err)
		return nil
	}}
}
