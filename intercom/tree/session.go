package tree

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"agent-intercom/intercom/presence"
)

const (
	maxToolName = 64
	latestEdits = 3
)

// Identity is how other sessions know a session.
type Identity struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Scope string `json:"scope,omitempty"`
	PID   int    `json:"pid"`
}

func (i Identity) is(other Identity) bool { return i.ID == other.ID && i.Scope == other.Scope }

// Session is one peer's part in the working trees.
type Session struct {
	state State
	box   presence.Box
}

// Session returns the part of the peer that has this box. With an empty box, it is that of a host
// session that is not on the intercom: claims stop its edits, and nothing is recorded of it.
func (s State) Session(box presence.Box) Session { return Session{s, box} }

// key stands for the session in the shared files. It stays the same if the state folder is moved.
func (s Session) key() string { return filepath.Base(string(s.box)) }

func (s State) sessionByKey(key string) Session { return s.Session(s.root.Box(key)) }

// activity is what a session's server and hooks record about it. Times are Unix nanoseconds.
type activity struct {
	Identity
	// Term goes up when the session joins, and when it acts again after ClaimIdle. Only the claims of
	// the present term hold, so one that has ended never comes back.
	Term        int64 `json:"term"`
	ActiveAt    int64 `json:"activeAt"`
	TurnEndedAt int64 `json:"turnEndedAt"`

	// Tool, Call and CallAt describe the tool call that is running, if one is.
	Tool   string `json:"tool"`
	Call   string `json:"call"`
	CallAt int64  `json:"callAt"`
	// Unreported is the latest call whose end the host will not report, until it counts as done.
	Unreported *Call `json:"unreported,omitempty"`

	// Edited has the latest file first.
	Edited   []string `json:"edited"`
	LastRead string   `json:"lastRead"`
}

func (a *activity) idleTooLong(now time.Time) bool {
	return now.Sub(time.Unix(0, a.ActiveAt)) >= ClaimIdle
}

func (a *activity) noteFiles(reads, writes []string) {
	for _, path := range reads {
		a.LastRead = path
	}
	for _, path := range writes {
		others := slices.DeleteFunc(a.Edited, func(edited string) bool { return edited == path })
		a.Edited = append([]string{path}, others[:min(len(others), latestEdits-1)]...)
	}
}

func (s Session) record() presence.Record[activity] {
	return presence.Record[activity](filepath.Join(string(s.box), "activity.json"))
}

// act records a sign of life, with whatever else change makes of it.
func (s Session) act(change func(*activity)) (latest activity, err error) {
	if s.box == "" {
		return latest, nil
	}
	err = s.record().Update(func(a *activity) {
		now := s.state.now()
		if a.idleTooLong(now) {
			a.Term = now.UnixNano()
		}
		a.ActiveAt = now.UnixNano()
		change(a)
		latest = *a
	})
	return latest, err
}

// live returns the session's activity, unless the session has ended.
func (s Session) live() (activity, bool) {
	if !s.box.Alive().Held() {
		return activity{}, false
	}
	return s.record().Read(), true
}

// Join starts the session afresh. The claims of an earlier session at its address are over.
func (s Session) Join(who Identity) error {
	now := s.state.now().UnixNano()
	_, err := s.act(func(a *activity) {
		*a = activity{Identity: who, Term: now, ActiveAt: now, TurnEndedAt: now}
	})
	return err
}

// Identify records a new id or name.
func (s Session) Identify(who Identity) error {
	return s.record().Update(func(a *activity) { a.Identity = who })
}

// KeepClaims says that the session is not idle. Tool calls that the hooks report say so too.
func (s Session) KeepClaims() error {
	_, err := s.act(func(*activity) {})
	return err
}

// EndTurn says that none of the session's tool calls is running any more. A call that was denied
// or interrupted reports no end of its own.
func (s Session) EndTurn() error {
	s.endUnreported()
	_, err := s.act(func(a *activity) { a.Tool, a.Call, a.TurnEndedAt = "", "", a.ActiveAt })
	return err
}

// Doing is what a session's hooks have seen it do. It holds no argument of a call but a file's path.
type Doing struct {
	// Tool is the tool that is running now.
	Tool string `json:"tool,omitempty"`
	// Files are the files edited last, the latest first, and then the file read last.
	Files []string `json:"files,omitempty"`
}

// DoingOf looks at the session with this box. It gives the paths that lie in dir relative to it.
func DoingOf(box presence.Box, dir string) Doing {
	a := Session{box: box}.record().Read()
	doing := Doing{Tool: fmt.Sprintf("%.*s", maxToolName, a.Tool), Files: a.Edited}
	if a.LastRead != "" && !slices.Contains(a.Edited, a.LastRead) {
		doing.Files = append(doing.Files, a.LastRead)
	}
	if len(doing.Files) > 0 {
		relative := RelativeTo(dir)
		for i, path := range doing.Files {
			doing.Files[i] = relative(path)
		}
	}
	return doing
}
