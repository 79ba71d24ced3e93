// Package settings reads what a user has chosen for a session in its environment.
package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agent-intercom/intercom/transports"
	"agent-intercom/internal/host"
)

// Settings are a session's variables. Any of the strings may be empty.
type Settings struct {
	ID, Name, Model, Scope, Mirror string
}

// Read refuses a variable with a wrong value. The error starts with the variable's name.
func Read() (s Settings, err error) {
	s.ID = firstSet("CLAUDE_INTERCOM_SESSION_ID", "CLAUDE_PEER_ID")
	s.Name = firstSet("CLAUDE_INTERCOM_NAME", "CLAUDE_PEER_NAME", "AGENT_INTERCOM_SESSION_NAME")
	s.Model = firstSet("CLAUDE_INTERCOM_MODEL")
	if err := transports.CheckSettings(); err != nil {
		return s, err
	}
	s.Scope, err = Scope()
	if err == nil && s.ID == "" {
		s.ID, err = token("AGENT_INTERCOM_SESSION_ID", 1, 128)
	}
	if mirror := firstSet("CLAUDE_INTERCOM_INBOX"); err == nil && mirror != "" {
		s.Mirror, err = filepath.Abs(mirror)
	}
	return s, err
}

// Scope is the scope that this process's environment puts it in.
func Scope() (string, error) { return token("AGENT_INTERCOM_SCOPE_ID", 16, 128) }

// token reads a variable that is blank, or else has a length within bounds and only safe characters.
func token(variable string, least, most int) (string, error) {
	value := firstSet(variable)
	if value != "" && (len(value) < least || len(value) > most || !host.IsToken(value)) {
		return "", fmt.Errorf("%s must be %d to %d letters, digits, _ or -, which %.140q is not; change or unset it", variable, least, most, value)
	}
	return value, nil
}

func firstSet(variables ...string) string {
	for _, variable := range variables {
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
			return value
		}
	}
	return ""
}
