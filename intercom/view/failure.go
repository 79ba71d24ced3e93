package view

import (
	"errors"
	"fmt"

	"agent-intercom/intercom"
)

// Failure is the result of any call that fails.
type Failure struct {
	OK     bool   `json:"ok"`
	Reason string `json:"reason"`
	*Conflict
}

// Conflict says that another live session has this one's id.
type Conflict struct {
	Connected bool   `json:"connected"`
	SessionID string `json:"session_id"`
	Detail    struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"registration_conflict"`
	// Paused lasts until the other session ends.
	Paused bool `json:"reconnect_paused"`
}

// FailureOf shows an error, with the words that an interface has for its remedy.
func FailureOf(err error, word func(*intercom.Refusal) string) Failure {
	failure := Failure{Reason: intercom.Explain(err, word)}
	if inUse, ok := errors.AsType[*intercom.InUseError](err); ok {
		failure.Conflict = &Conflict{SessionID: inUse.ID, Paused: true}
		failure.Detail.Code, failure.Detail.Message = "SESSION_ID_IN_USE", inUse.Error()
	}
	return failure
}

// MakeWritable words that remedy. It is the same for a server and a command, since either may run in Grok's sandbox.
func MakeWritable(dir string) string {
	return fmt.Sprintf("mend the folder's permissions or set AGENT_INTERCOM_HOME. In a sandboxed Grok, add `read_write = [%q]` "+
		"to a profile in the sandbox.toml of Grok's home (normally ~/.grok), and start with that profile", dir)
}
