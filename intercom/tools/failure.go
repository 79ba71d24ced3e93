package tools

import (
	"errors"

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

func failure(err error) any {
	result := Failure{Reason: err.Error()}
	if inUse, ok := errors.AsType[*intercom.InUseError](err); ok {
		result.Conflict = &Conflict{SessionID: inUse.ID, Paused: true}
		result.Detail.Code, result.Detail.Message = "SESSION_ID_IN_USE", inUse.Error()
	}
	return result
}
