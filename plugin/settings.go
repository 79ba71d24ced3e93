package plugin

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// settings are what the user chose for a session by its environment.
type settings struct {
	id, name, scope, mirror string
	// leaderSocket is a path, "off" or empty.
	leaderSocket string
	// bridge is on or off.
	bridge string
}

func readSettings() (settings, error) {
	s := settings{
		id:           firstSet("CLAUDE_INTERCOM_SESSION_ID", "CLAUDE_PEER_ID"),
		name:         firstSet("CLAUDE_INTERCOM_NAME", "CLAUDE_PEER_NAME", "AGENT_INTERCOM_SESSION_NAME"),
		mirror:       firstSet("CLAUDE_INTERCOM_INBOX"),
		leaderSocket: firstSet("AGENT_INTERCOM_GROK_LEADER_SOCKET"),
		bridge:       strings.ToLower(cmp.Or(firstSet("AGENT_INTERCOM_BRIDGE"), "on")),
	}
	if s.bridge != "on" && s.bridge != "off" {
		return s, fmt.Errorf("AGENT_INTERCOM_BRIDGE must be on or off, not %.40q; change or unset it", s.bridge)
	}
	var err error
	if s.scope, err = Scope(); err == nil && s.id == "" {
		s.id, err = token("AGENT_INTERCOM_SESSION_ID", 1, 128)
	}
	if err == nil && s.mirror != "" {
		s.mirror, err = filepath.Abs(s.mirror)
	}
	return s, err
}

// CheckSettings refuses the environment if a server would. The error starts with the variable's name.
func CheckSettings() error {
	_, err := readSettings()
	return err
}

// Scope is the scope that this process's environment puts it in.
func Scope() (string, error) { return token("AGENT_INTERCOM_SCOPE_ID", 16, 128) }

// token reads a variable that is blank, or else has a length within bounds and only safe characters.
func token(variable string, least, most int) (string, error) {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	value := firstSet(variable)
	if value != "" && (len(value) < least || len(value) > most || strings.Trim(value, safe) != "") {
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
