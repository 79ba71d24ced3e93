package worker

import (
	"errors"
	"strings"

	"agent-intercom/executor/remedy"
)

// Cause is why a run failed, in a form that a program can compare.
type Cause string

// The causes. None is a fault in the worker's code, so a fix round would not help.
const (
	NotInstalled   Cause = "not_installed"
	NotLoggedIn    Cause = "not_logged_in"
	NoSubscription Cause = "no_subscription"
	RateLimited    Cause = "rate_limited"
	ServerDown     Cause = "server_down"
	NoSandbox      Cause = "no_sandbox"
	UnknownModel   Cause = "unknown_model"
	UnknownSession Cause = "unknown_session"
	TurnLimit      Cause = "turn_limit"
	OutputLimit    Cause = "output_limit"
	Refusal        Cause = "refusal"
	NoCommand      Cause = "no_command"
	NoMCPServer    Cause = "no_mcp_server"
	WrongTools     Cause = "wrong_tools"
	Crashed        Cause = "crashed"
	Other          Cause = "other"
)

// Failure is an error with a known cause.
type Failure struct {
	Cause  Cause
	Detail string // what happened, with Grok's own words if it gave any
	Remedy string // what to do, as far as that reads the same in every interface
	// Next is what to do, as far as each interface has its own words for it.
	Next remedy.Remedy
}

func (f *Failure) Error() string { return strings.TrimSuffix(f.Detail+". "+f.Remedy, " ") }

// NextOf is the Next of a Failure, and none for any other error.
func NextOf(err error) remedy.Remedy {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Next
	}
	return remedy.Remedy{}
}

// CauseOf is the cause of a Failure, and "" for any other error.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Cause
	}
	return ""
}
