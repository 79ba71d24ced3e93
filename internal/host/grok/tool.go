package grok

import (
	"cmp"
	"encoding/json"
	"strings"

	"agent-intercom/internal/host"
)

// toolPaths are the arguments in which Grok's own tools name a path.
type toolPaths struct {
	TargetFile      string `json:"target_file"`
	TargetDirectory string `json:"target_directory"`
	FilePath        string `json:"file_path"`
	Path            string `json:"path"`
}

func (in hookInput) tool() host.Tool {
	tool := host.Tool{Name: in.Tool, CallID: in.CallID}
	if ours, found := strings.CutPrefix(in.Tool, ToolPrefix); found {
		tool.Ours = ours
		return tool
	}
	var paths toolPaths
	whole := json.Unmarshal(in.ToolInput, &paths) == nil
	switch in.Tool {
	case "search_tool":
		tool.ReadOnly = true
	case "read_file":
		tool.Reads, tool.ReadOnly = []string{resolve(in.Cwd, cmp.Or(paths.TargetFile, paths.FilePath))}, whole
	case "list_dir":
		tool.Searches, tool.ReadOnly = []string{resolve(in.Cwd, paths.TargetDirectory)}, whole
	case "grep":
		tool.Searches, tool.ReadOnly = []string{resolve(in.Cwd, paths.Path)}, whole
	case "write", "search_replace", "edit", "hashline_edit":
		if !whole {
			paths.FilePath = in.filePathOfCutInput()
		}
		if paths.FilePath != "" {
			tool.Writes = []string{resolve(in.Cwd, paths.FilePath)}
		}
	}
	return tool
}

// resolve reads a path as Grok's tools do: they trim it, take its quotes off, expand a tilde,
// and supply the first slash of a path that starts with the working directory.
func resolve(cwd, path string) string {
	path = host.ExpandTilde(strings.TrimSpace(strings.Trim(strings.TrimSpace(path), `"'`)))
	if strings.HasPrefix("/"+path+"/", cwd+"/") {
		return "/" + path
	}
	return host.Absolute(cwd, path)
}
