package wake

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// failingWaker fails with the error that it points to.
type failingWaker struct{ err *error }

func (failingWaker) Route() host.Route                    { return host.Leader }
func (w failingWaker) Wake(context.Context, string) error { return *w.err }

func TestLoopRetriesUntilANoticeMayHaveArrived(t *testing.T) {
	root := presence.Root(t.TempDir())
	t.Setenv("AGENT_INTERCOM_HOME", string(root))
	seat, box := root.Seat("s1"), root.Box("peer")
	alive, err := box.Alive().Take()
	if err := errors.Join(err,
		seat.Owner().Update(func(o *presence.Owner) { o.Box = box }),
		box.Mark().Update(func(m *presence.Mark) { m.Oldest, m.Latest = 1, 1 })); err != nil {
		t.Fatal(err)
	}
	defer alive.Close()
	var failure error
	l := waking(t.Context(), seat, failingWaker{&failure})
	counted := func(err error) bool {
		failure, l.retryAt = err, time.Time{}
		if _, err := l.announce(seat.Owner().Read()); err != nil {
			t.Fatal(err)
		}
		return box.Notice().Read().Told == 1
	}
	if counted(host.ErrNotSent) {
		t.Error("a notice that was not sent counts as given")
	}
	if !counted(io.ErrUnexpectedEOF) {
		t.Error("a notice that may have arrived is to be given again")
	}
}
