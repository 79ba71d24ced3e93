package tree

import (
	"errors"
	"os"
	"slices"
	"time"

	"agent-intercom/intercom/presence"
)

// Recent is how long a session's change to a file stops the edits of those who have not read it.
const Recent = 10 * time.Minute

// touches is one file's recent history, with an entry for each session. A file that no session has
// written has none, so reading it records nothing.
type touches []touch

// touch is what one session has done with a file. Times are Unix nanoseconds.
type touch struct {
	Session   string `json:"session"`
	ChangedAt int64  `json:"changedAt,omitempty"`
	// SeenAt is when the session last read the file, or was told that it had changed.
	SeenAt int64 `json:"seenAt,omitempty"`
	// Refused is the last call that was refused. A hook that is installed twice gives it the same answer twice.
	Refused string  `json:"refused,omitempty"`
	Writing writing `json:"writing,omitzero"`
}

// writing is an edit that was let go, and has not reported its end.
type writing struct {
	Call   string `json:"call"`
	Began  int64  `json:"began"`
	Before stamp  `json:"before"`
}

// stamp changes whenever a file does. It is zero for a file that is not there.
type stamp struct {
	Size    int64 `json:"size"`
	ModTime int64 `json:"modTime"`
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano()}
}

// changed reports whether the edit did anything. A host reports some failed edits as done.
func (w writing) changed(path string) bool {
	const clockTick = 20 * time.Millisecond // Two writes within one tick get the same time.
	tooFreshToTell := time.Duration(w.Began-w.Before.ModTime).Abs() < clockTick
	return w.Began == 0 || tooFreshToTell || stampOf(path) != w.Before
}

func (s State) touchesOf(path string) presence.Record[touches] {
	return presence.Record[touches](s.path("files", digest(folded(path))))
}

// updateTouch lets change edit this session's entry for a file, while no other session can.
func (s Session) updateTouch(path string, change func(own *touch, others touches)) error {
	return s.state.touchesOf(path).Update(func(all *touches) {
		own := touch{Session: s.key()}
		var others touches
		for _, t := range *all {
			if t.Session == own.Session {
				own = t
			} else if s.state.isRecent(max(t.ChangedAt, t.SeenAt, t.Writing.Began)) {
				others = append(others, t)
			}
		}
		change(&own, others)
		*all = slices.Concat(others, touches{own})
	})
}

func (s State) isRecent(at int64) bool { return s.now().Sub(time.Unix(0, at)).Abs() < Recent }

// changerSince finds a live session that has recently changed the file, or begun to, after a time.
func (s State) changerSince(others touches, since int64) *Identity {
	counts := func(at int64) bool { return at > since && s.isRecent(at) }
	for _, t := range slices.Backward(others) {
		if !counts(t.ChangedAt) && !counts(t.Writing.Began) {
			continue
		}
		other, live := s.sessionByKey(t.Session).live()
		if live && (counts(t.ChangedAt) || t.Writing.Began > other.TurnEndedAt) {
			return &other.Identity
		}
	}
	return nil
}

// beginWrite marks a file as being written, or else returns the session whose change stands in the way.
func (s Session) beginWrite(path, call string) (by *Identity, err error) {
	err = s.updateTouch(path, func(own *touch, others touches) {
		since := own.SeenAt
		if call != "" && call == own.Refused {
			since = 0
		}
		now := s.state.now().UnixNano()
		by = s.state.changerSince(others, since)
		if by != nil {
			own.SeenAt, own.Refused = now, call
			return
		}
		own.Writing = writing{Call: call, Began: now, Before: stampOf(path)}
	})
	return by, err
}

func (s Session) abandonWrite(path, call string) error {
	return s.updateTouch(path, func(own *touch, _ touches) {
		if own.Writing.Call == call {
			own.Writing = writing{}
		}
	})
}

// endWrite records an edit that has run. It also returns any session that changed the file in the meantime.
func (s Session) endWrite(path, call string) (changed bool, by *Identity, err error) {
	err = s.updateTouch(path, func(own *touch, others touches) {
		now := s.state.now().UnixNano()
		changed = own.Writing.changed(path)
		if own.Writing.Began != 0 {
			by = s.state.changerSince(others, max(own.Writing.Began, own.SeenAt))
		}
		if changed {
			own.ChangedAt = now
		}
		if own.Writing.Call == call {
			own.Writing = writing{}
		}
	})
	return changed, by, err
}

func (s Session) noteRead(path string, at int64) error {
	if _, err := os.Stat(string(s.state.touchesOf(path))); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return s.updateTouch(path, func(own *touch, _ touches) { own.SeenAt = max(own.SeenAt, at) })
}

func (s State) pruneFiles() (err error) {
	entries, _ := os.ReadDir(s.path("files")) // The folder comes with the first edit.
	for _, entry := range entries {
		info, statErr := entry.Info()
		if statErr == nil && !s.isRecent(info.ModTime().UnixNano()) {
			err = errors.Join(err, os.RemoveAll(s.path("files", entry.Name())))
		}
	}
	return err
}
