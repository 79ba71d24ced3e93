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
	IO       Code = "io"
	Internal Code = "internal"
)

// Error is a failure as a caller is shown it.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

func fail(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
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
	return Envelope{Error: &Error{code, err.Error()}}
}
