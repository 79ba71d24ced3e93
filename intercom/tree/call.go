package tree

import (
	"errors"
	"fmt"

	"agent-intercom/internal/faultlog"
)

// Call is one call of a host's tool.
type Call struct {
	// ID is the same before and after the call. It may be empty.
	ID   string
	Tool string
	// Reads and Writes are the absolute paths of the files that the call names.
	Reads, Writes []string
	// EndUnreported means that After will not be called. The call counts as done at the session's next call, or the end of its turn.
	EndUnreported bool
}

// ChangedError means that another live session has changed a file since this one read it.
type ChangedError struct {
	// Path is as the call gave it.
	Path string
	By   Identity
}

func (e *ChangedError) Error() string {
	return fmt.Sprintf("another session has changed %s", e.Path)
}

// Before is told of a call that is about to run. The error is a *ClaimedError or a *ChangedError,
// and means that the call must not run. A ChangedError is given once for each change.
//
// Trouble with the state folder never stops a call, and goes to the fault log.
func (s Session) Before(call Call) error {
	s.endUnreported()
	refusal := s.state.CheckClaims(call.Writes, s.box)
	if s.box == "" {
		return inScope(refusal, "")
	}
	if refusal == nil {
		refusal = s.beginWrites(call)
	}
	latest, err := s.act(func(a *activity) {
		if refusal == nil {
			a.Tool, a.Call, a.CallAt = call.Tool, call.ID, a.ActiveAt
			if call.EndUnreported {
				a.Unreported = &call
			}
		}
	})
	s.logFault(err)
	if refusal == nil {
		s.logFault(s.saveBefore(call, latest.Identity))
	}
	return inScope(refusal, latest.Scope)
}

// endUnreported ends the call whose end the host does not report, if there is one. A file that the call left as it was is not recorded.
func (s Session) endUnreported() {
	if s.box == "" {
		return
	}
	if call := s.record().Read().Unreported; call != nil {
		_ = s.After(*call) // It is too late to warn the model.
	}
}

// inScope takes a session of another scope out of a refusal.
func inScope(refusal error, scope string) error {
	if claimed, ok := errors.AsType[*ClaimedError](refusal); ok {
		return claimed.In(scope)
	}
	if changed, ok := errors.AsType[*ChangedError](refusal); ok && changed.By.Scope != scope {
		return &ChangedError{Path: changed.Path}
	}
	return refusal
}

// beginWrites marks all of a call's files as being written, or none. The mark comes before the
// write, so that of two sessions that go for a file at the same moment, one is stopped.
func (s Session) beginWrites(call Call) (refusal error) {
	for _, path := range call.Writes {
		by, err := s.beginWrite(realPath(path), call.ID)
		s.logFault(err)
		if by != nil && refusal == nil {
			refusal = &ChangedError{Path: path, By: *by}
		}
	}
	if refusal != nil {
		s.abandonWrites(call)
	}
	return refusal
}

func (s Session) abandonWrites(call Call) {
	for _, path := range call.Writes {
		s.logFault(s.abandonWrite(realPath(path), call.ID))
	}
}

// After is told of a call that has succeeded. The error is a *ChangedError if another session
// changed one of its files after Before let it go, as can happen while a permission dialog is open.
func (s Session) After(call Call) (overtaken error) {
	if s.box == "" {
		return nil
	}
	var reads, written []string
	for _, given := range call.Writes {
		path := realPath(given)
		changed, by, err := s.endWrite(path, call.ID)
		s.logFault(err)
		if changed {
			written = append(written, path)
		}
		if changed && by != nil {
			overtaken = &ChangedError{Path: given, By: *by}
		}
	}
	for _, path := range call.Reads {
		reads = append(reads, realPath(path))
	}
	// A read shows the file as it was when the call began, at the earliest.
	readAt := s.state.now().UnixNano()
	latest, err := s.act(func(a *activity) {
		if call.ID != "" && a.Call == call.ID {
			readAt = a.CallAt
		}
		a.endCall(call.ID)
		a.noteFiles(reads, written)
	})
	for _, path := range reads {
		s.logFault(s.noteRead(path, readAt))
	}
	s.logFault(errors.Join(err, s.saveAfter(call, written, latest.Identity)))
	return inScope(overtaken, latest.Scope)
}

// Failed is told of a call that has failed, and so has neither read nor written.
func (s Session) Failed(call Call) {
	if s.box == "" {
		return
	}
	s.abandonWrites(call)
	latest, err := s.act(func(a *activity) { a.endCall(call.ID) })
	s.logFault(errors.Join(err, s.saveAfter(call, nil, latest.Identity)))
}

// endCall leaves a later call of the same batch on show.
func (a *activity) endCall(id string) {
	if a.Call == id {
		a.Tool, a.Call = "", ""
	}
	if a.Unreported != nil && a.Unreported.ID == id {
		a.Unreported = nil
	}
}

func (s Session) logFault(err error) {
	faultlog.Record(string(s.state.root), "recording which session changed a file", err)
}
