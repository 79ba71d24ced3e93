package presence

import (
	"slices"
	"testing"
	"time"
)

// notices plays a peer for ten minutes in steps of 100 ms, and returns when it was told of mail.
func notices(arrives func(time.Duration) bool, reads bool) (told []time.Duration) {
	start := time.UnixMilli(1_800_000_000_000)
	var notice Notice
	var mark Mark
	var seq int64
	for at := time.Duration(0); at < 10*time.Minute; at += 100 * time.Millisecond {
		if arrives(at) {
			if seq++; mark.Oldest == 0 {
				mark.Oldest = seq
			}
			mark.Latest = seq
		}
		if due, _ := notice.Give(mark, start.Add(at), false); due {
			if told = append(told, at); reads {
				mark = Mark{}
			}
		}
	}
	return told
}

func TestIgnoredBurstHasOneNoticeAndTwoReminders(t *testing.T) {
	got := notices(func(at time.Duration) bool { return at < 10*time.Second }, false)
	if want := []time.Duration{0, 30 * time.Second, 150 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestMailAfterAPauseIsANewBurst(t *testing.T) {
	got := notices(func(at time.Duration) bool { return at == 0 || at == 5*time.Second }, false)
	if want := []time.Duration{0, 5 * time.Second, 35 * time.Second, 155 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestNoticesKeepUnderTheHostsRate(t *testing.T) {
	got := notices(func(time.Duration) bool { return true }, true)
	if len(got) < 300 || got[5] != 500*time.Millisecond {
		t.Fatalf("there were %d notices, starting with %v", len(got), got[:6])
	}
	for i, at := range got {
		if allowed := 10 + int(at/(2*time.Second)); i >= allowed {
			t.Fatalf("notice %d came at %v", i+1, at)
		}
	}
}

func TestAFurtherNoticeWaitsWhileTheLastMayStillBeQueued(t *testing.T) {
	told := time.UnixMilli(1_800_000_000_000)
	notice := Notice{Told: 1, Covered: 1, ToldAt: told.UnixMilli()}
	for name, c := range map[string]struct {
		mark Mark
		turn Turn
		want time.Duration
	}{
		"the mail was read":         {Mark{Oldest: 2, Latest: 2}, Turn{Busy: true}, 0},
		"held in a turn":            {Mark{Oldest: 1, Latest: 2}, Turn{Busy: true}, longestHold - 5*time.Second},
		"a turn has ended since":    {Mark{Oldest: 1, Latest: 2}, Turn{EndedAt: told.UnixMilli() + 1}, 0},
		"no hook says what it does": {Mark{Oldest: 1, Latest: 2}, Turn{}, 25 * time.Second},
	} {
		if got := notice.Hold(c.mark, c.turn, told.Add(5*time.Second)); got != c.want {
			t.Errorf("%s: it waits %v", name, got)
		}
	}
}

func TestClockSetBackDoesNotHoldNoticesUp(t *testing.T) {
	now := time.Now()
	notice := Notice{Told: 1, Covered: 1, ToldAt: now.UnixMilli(), CoveredAt: now.UnixMilli(), Backlog: 2 * maxBacklog}
	if due, wait := notice.Give(Mark{Oldest: 1, Latest: 2}, now.Add(-24*time.Hour), false); !due {
		t.Errorf("it is to wait %v", wait)
	}
}
