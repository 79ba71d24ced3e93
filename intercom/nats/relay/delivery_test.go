package relay

import (
	"fmt"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
)

// A relay sends nothing until it has caught up, so it must not wait for messages that were purged meanwhile.
func TestCatchingUpEndsWhenNothingIsLeft(t *testing.T) {
	followedBy := func(pending int) *natsgo.Msg {
		return &natsgo.Msg{Sub: new(natsgo.Subscription), Reply: fmt.Sprint("$JS.ACK.stream.desk.1.1.1.1.", pending)}
	}
	for name, messages := range map[string][]*natsgo.Msg{
		"all come, and more behind them": {followedBy(9), followedBy(8), followedBy(7)},
		"one is purged":                  {followedBy(2), followedBy(0)},
		"the rest is purged":             {followedBy(2), {Sub: new(natsgo.Subscription)}},
	} {
		d := &delivery{waiting: 3, caughtUp: make(chan struct{}), silence: time.NewTimer(longestSilence)}
		for i, message := range messages {
			d.count(message)
			caughtUp := false
			select {
			case <-d.caughtUp:
				caughtUp = true
			default:
			}
			if caughtUp != (i == len(messages)-1) {
				t.Errorf("%s: caught up is %v after message %d", name, caughtUp, i+1)
			}
		}
	}
}
