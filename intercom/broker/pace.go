package broker

import "time"

// rate is a token bucket whose whole state is the time at which it will be full again, in Unix nanoseconds.
type rate struct{ perSecond, burst int64 }

// The broker closes a connection that passes 120 a second after a burst of 240.
var (
	// connectionRate is for all that one session writes.
	connectionRate = rate{perSecond: 110, burst: 200}
	// recipientRate is for all that our sessions together send to one peer, who pays for acknowledging it.
	recipientRate = rate{perSecond: 80, burst: 120}
)

// cost is what the broker charges for a frame: a token for each 8 KiB begun.
func cost(frame []byte) int64 { return int64(len(frame)+8<<10-1) / (8 << 10) }

// take takes tokens from the bucket at full, or else says how long until it has them.
func (r rate) take(full *int64, tokens int64, now time.Time) (wait time.Duration) {
	each := int64(time.Second) / r.perSecond
	empty := r.burst * each
	*full = min(*full, now.UnixNano()+empty) // A clock that is set back must not stop mail.
	debt := max(*full-now.UnixNano(), 0) + tokens*each
	if debt > empty {
		return time.Duration(debt - empty)
	}
	*full = now.UnixNano() + debt
	return 0
}
