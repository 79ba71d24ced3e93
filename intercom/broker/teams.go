package broker

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"agent-intercom/intercom"
)

// Teams reads the file in which the broker's clients keep their teams. One that is missing or damaged holds none.
func (b *Bridge) Teams() []intercom.BrokerTeam {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(b.socket), "named-teams.json"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	var named struct {
		Teams []struct {
			Name, Work string
			Manager    string   `json:"managerSessionId"`
			Members    []string `json:"memberSessionIds"`
		}
	}
	if json.NewDecoder(io.LimitReader(file, maxFrame)).Decode(&named) != nil {
		return nil
	}
	var teams []intercom.BrokerTeam
	for _, team := range named.Teams {
		if intercom.IsTeamName(team.Name) {
			teams = append(teams, intercom.BrokerTeam(team))
		}
	}
	return teams
}
