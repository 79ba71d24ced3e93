package hub

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"agent-intercom/internal/inert"
)

var errServerFailed = errors.New("the hub cannot run")

// serverLog passes on the server's warnings and errors, and ends the hub at a fatal one.
type serverLog struct {
	log  *log.Logger
	fail context.CancelCauseFunc
}

func (l serverLog) Fatalf(format string, args ...any) {
	l.fail(fmt.Errorf("%w: %s", errServerFailed, fmt.Sprintf(format, args...)))
}

// Errorf escapes the line, since it may quote what a client sent.
func (l serverLog) Errorf(format string, args ...any) {
	l.log.Print(inert.Line(fmt.Sprintf(format, args...)))
}

// Warnf leaves out the warning, given at every start, that clients must begin with the TLS handshake. Ours do.
func (l serverLog) Warnf(format string, args ...any) {
	if !strings.Contains(format, "TLS Handshake First") {
		l.Errorf(format, args...)
	}
}

func (serverLog) Noticef(string, ...any) {}

func (serverLog) Debugf(string, ...any) {}

func (serverLog) Tracef(string, ...any) {}
