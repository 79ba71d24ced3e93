// Package relay is the one process of a linked machine that talks to its hub or cluster.
//
// Mail stays in the sender's store until the receiving machine reports that it has stored it. Whatever fails on the way
// is therefore mended in one manner: by sending again. The receiver's store drops repeats and keeps the order.
package relay

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/lock"
	"agent-intercom/internal/sqlite"
)

const (
	firstRedial = 50 * time.Millisecond
	lastRedial  = 5 * time.Second
	// refusedRedial keeps a revoked machine from filling the hub's log.
	refusedRedial = 30 * time.Second
	// memoryGoal makes the collector work harder while large messages pass, so that the process stays small.
	memoryGoal = 16 << 20
)

// The reasons for which a relay ends that are no faults.
var (
	errUnneeded    = errors.New("no session is open and no mail waits")
	errLinkChanged = errors.New("the link has changed")
)

// relay is a running relay.
type relay struct {
	folder nats.Folder
	link   nats.Link
	store  *intercom.Store
	mail   *intercom.Relay
	local  *localWatch
}

// Serve carries mail until it is no longer needed. The file is the folder's RelayLock, which the caller has taken.
func Serve(ctx context.Context, folder nats.Folder, held *os.File) error {
	debug.SetMemoryLimit(memoryGoal)
	if err := lock.TryFile(held, lock.Exclusive); err != nil {
		return errors.New("the relay is started by the sessions and commands that need it")
	}
	defer held.Close()
	r, err := open(ctx, folder)
	if errors.Is(err, nats.ErrNotLinked) {
		return nil
	}
	if err != nil {
		folder.RecordFailedStart(ctx, err)
		return err
	}
	defer r.store.Close()
	cause := r.run(ctx)
	r.mail.Close()
	// Somebody may have found the lock held just now, and so not have started a relay. Look again once it is free.
	lock.Release(held)
	if errors.Is(cause, errLinkChanged) || errors.Is(cause, errUnneeded) && r.local.stillNeeded() {
		return folder.StartRelay()
	}
	if !errors.Is(cause, errUnneeded) && ctx.Err() == nil {
		faultlog.Record(folder.StateDir(), "running the relay", cause)
	}
	return nil
}

func open(ctx context.Context, folder nats.Folder) (r *relay, err error) {
	r = &relay{folder: folder}
	if r.link, err = folder.Read(); err != nil {
		return nil, err
	}
	if r.store, err = intercom.Open(ctx, folder.StateDir()); err != nil {
		return nil, err
	}
	if r.mail, err = r.store.Relay(nats.Name, r.link.Machine); err != nil {
		return nil, errors.Join(err, r.store.Close())
	}
	r.local = newLocalWatch(r)
	return r, nil
}

// run returns the reason why the relay ends.
func (r *relay) run(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	running.Go(func() { end(r.local.run(ctx)) })
	running.Go(func() { end(r.stayConnected(ctx)) })
	running.Wait()
	return context.Cause(ctx)
}

func (r *relay) stayConnected(ctx context.Context) error {
	if err := r.goOffline(); err != nil {
		return err
	}
	for pause := firstRedial; ; pause = min(2*pause, lastRedial) {
		began := time.Now()
		err := r.exchange(ctx)
		if ctx.Err() != nil {
			return r.goOffline()
		}
		r.setState(func(state *nats.RelayState) { *state = nats.RelayState{Error: err.Error()} })
		if errors.Is(err, syscall.EPERM) { // A sandboxed session started this relay. Let another one try.
			return err
		}
		if time.Since(began) > 2*requestPatience {
			pause = firstRedial
		}
		if errors.Is(err, natsgo.ErrAuthorization) {
			pause = refusedRedial
		}
		if err := r.goOffline(); err != nil {
			return err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return nil
		}
	}
}

// goOffline shows the other machines as unreachable. It fails only if this process can no longer use the store.
func (r *relay) goOffline() error {
	r.setState(func(state *nats.RelayState) { state.Connected = false })
	err := r.mail.SetReachable(nil)
	if errors.Is(err, sqlite.ErrNewer) || r.store.Replaced() {
		return err
	}
	r.store.LogFault("showing other machines as offline", err)
	return nil
}

func (r *relay) setState(change func(*nats.RelayState)) {
	if r.folder.Linked() { // Or else the write would bring back a folder that has been deleted.
		r.store.LogFault("recording the relay's state", r.folder.RelayState().Update(change))
	}
}

// signal wakes one goroutine. Calls that come before it has woken count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
