package broker

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"agent-intercom/intercom"
)

func TestRate(t *testing.T) {
	r, now := rate{perSecond: 100, burst: 10}, time.Unix(1000, 0)
	var full int64
	for _, step := range []struct {
		after  time.Duration
		tokens int64
		wait   time.Duration
	}{
		{0, 10, 0},
		{0, 1, 10 * time.Millisecond},
		{10 * time.Millisecond, 1, 0},
		{time.Hour, 10, 0}, // Idleness saves up no more than the burst.
		{0, 2, 20 * time.Millisecond},
		{-time.Hour, 1, 10 * time.Millisecond},
	} {
		now = now.Add(step.after)
		if wait := r.take(&full, step.tokens, now); wait != step.wait {
			t.Errorf("%+v: waits %v", step, wait)
		}
	}
}

// meter is the broker's bucket for one connection.
type meter struct {
	spent float64
	at    time.Time
}

func (m *meter) charge(t *testing.T, whose string, bytes int) {
	t.Helper()
	m.spent, m.at = max(0, m.spent-120*time.Since(m.at).Seconds())+float64((bytes+8191)/8192), time.Now()
	if m.spent > 240 {
		t.Fatalf("%s is over the broker's rate", whose)
	}
}

// On a busy machine, slowness alone would keep to the rate. Here work takes no time.
func TestPacingOnAMachineOfInfiniteSpeed(t *testing.T) {
	for name, burst := range map[string]struct{ sessions, each, size int }{
		"two sessions to one peer": {2, 150, 1},
		"large messages":           {1, 12, 200 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := openStore(t)
				var recipient meter
				for i := range burst.sessions {
					var sender meter
					ours := join(t, store, strconv.Itoa(i))
					c, conn := recordedConnection(t, ours)
					must(c.handle(event{Type: "sessions", Sessions: []session{{ID: "pi-1"}}}))
					for range burst.each {
						id := must(ours.Send(intercom.Draft{To: "pi-1", Text: strings.Repeat("x", burst.size)}))[0].ID
						for wait := must(c.dispatch()); wait > 0; wait = must(c.dispatch()) {
							time.Sleep(wait)
						}
						if conn.written.Len() == 0 {
							t.Fatal("nothing was sent")
						}
						sender.charge(t, "the sender", conn.written.Len())
						recipient.charge(t, "the recipient", 1)
						conn.written.Reset()
						must(c.handle(event{Type: "delivered", MessageID: id}))
					}
				}
			})
		})
	}
	t.Run("acknowledgements", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var ours meter
			c, conn := recordedConnection(t, join(t, openStore(t), "ours"))
			for i := range 300 {
				must(c.handle(event{Type: "message", DeliveryID: "d", From: session{ID: "pi-1"}, Message: message{ID: strconv.Itoa(i), Content: content{Text: "hello"}}}))
				ours.charge(t, "the session", conn.written.Len())
				conn.written.Reset()
			}
		})
	})
}
