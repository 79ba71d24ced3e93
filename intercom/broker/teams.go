package broker

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"agent-intercom/intercom"
)

// Teams reads the file in which the broker's clients keep their teams. One that is missing or damaged holds none.
func (b *Bridge) Teams() []intercom.ForeignTeam {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(b.socket), "named-teams.json"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	var named struct{ Teams []intercom.ForeignTeam }
	if json.NewDecoder(io.LimitReader(file, maxFrame)).Decode(&named) != nil {
		return nil
	}
	return slices.DeleteFunc(named.Teams, func(team intercom.ForeignTeam) bool { return !intercom.IsTeamName(team.Name) })
}
