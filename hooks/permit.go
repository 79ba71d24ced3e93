package hooks

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"agent-intercom/intercom/presence"
)

// permit decides on a tool call that is about to run.
func permit(root presence.Root, e *event) output {
	tool, ours := e.intercomTool()
	switch {
	case tool == "pending" && ours && e.inSubagent():
		return e.deny("this mail is your parent session's, so leave intercom_pending to it.")
	case ours && !e.fromGrok(): // A woken Claude would stall on the prompt. Grok has its allow rule.
		return output{Specific: specific{Event: e.name(), Permission: "allow"}}
	case ours || !e.fromGrok() || e.GrokTool == "search_tool":
		return output{}
	}
	seat, _ := e.seat(root)
	turn := seat.Turn().Read()
	if untouched := turn.Hooked && turn.TypedAt == 0; !untouched && !turn.Woken {
		return output{}
	}
	owner := seat.Owner().Read()
	if owner.Box == "" || owner.Headless || owner.Seen(turn) || readsInside(owner.Cwd, e) {
		return output{}
	}
	return e.deny("nobody can see this session, so a woken turn may only use the intercom and read inside the project. Reply that more needs a prompt typed here by a person.")
}

// readsInside reports whether a Grok tool call only reads below dir.
func readsInside(dir string, e *event) bool {
	var input struct {
		File      string `json:"target_file"`
		Directory string `json:"target_directory"`
		Path      string `json:"path"`
	}
	if json.Unmarshal(e.ToolInput, &input) != nil {
		return false
	}
	path, reads := map[string]string{"read_file": input.File, "list_dir": input.Directory, "grep": input.Path}[e.GrokTool]
	// Grok trims a path, takes quotes off it and expands a tilde.
	if !reads || path != strings.Trim(path, " \t\r\n\"'") || strings.HasPrefix(path, "~") {
		return false
	}
	if !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path // Join would remove a ".." that follows a link.
	}
	target, targetErr := filepath.EvalSymlinks(path)
	project, projectErr := filepath.EvalSymlinks(dir)
	relative, err := filepath.Rel(project, target)
	return targetErr == nil && projectErr == nil && err == nil && filepath.IsLocal(relative)
}
