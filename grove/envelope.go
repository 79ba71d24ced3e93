package grove

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	driver "modernc.org/sqlite"
)

// Code is the kind of a failure.
type Code string

// The codes.
const (
	NotFound Code = "not_found"
	Invalid  Code = "invalid"
	Conflict Code = "conflict" // somebody else was first
	IO       Code = "io"
	Internal Code = "internal"
)

// Error is a failure as a caller is shown it.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Remedy  Remedy `json:"-"`
}

// Remedy is what can be done about a failure, where the shell and the tools do it in different ways.
type Remedy int

// The remedies. The zero value means that the message has said all.
const (
	ChooseHome    Remedy = iota + 1 // use another data directory
	CreateProject                   // name another project, or register this one
	MoveRoot                        // record where the project's folder is now
	ScanAfresh                      // read unchanged files too
	ForceRemoval                    // remove a project with all that it holds
	ForceUpdate                     // change a work item all the same
)

// Wording has a face's words for each remedy.
type Wording map[Remedy]string

// Wrap is the package's Wrap, with the words for the remedy added to the message.
func (w Wording) Wrap(data any, err error) Envelope {
	envelope := Wrap(data, err)
	if failure := envelope.Error; failure != nil && w[failure.Remedy] != "" {
		envelope.Error = &Error{Code: failure.Code, Message: failure.Message + "; " + w[failure.Remedy]}
	}
	return envelope
}

func (e *Error) Error() string { return e.Message }

func fail(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func failWith(remedy Remedy, code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

// Envelope is what every command prints and every tool returns.
type Envelope struct {
	OK    bool   `json:"ok"`
	Data  any    `json:"data,omitempty"`
	Error *Error `json:"error,omitempty"`
}

// Wrap puts the outcome of an operation in its envelope.
func Wrap(data any, err error) Envelope {
	if err == nil {
		return Envelope{OK: true, Data: data}
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return Envelope{Error: known}
	}
	code := Internal
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*driver.Error)) || errors.Is(err, context.Canceled) {
		code = IO
	}
	return Envelope{Error: &Error{Code: code, Message: err.Error()}}
}
